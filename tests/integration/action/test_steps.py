"""The Action's Python, run step by step as action.yml does. test_act.py runs that file itself."""

import json
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from gpuci.errors import GpuciError
from gpuci.github.inputs import Inputs
from gpuci.github.ssh_files import tidy_key
from support.action import Steps
from support.components import REPOSITORY as CHECKOUT
from support.components import require
from support.github import REPOSITORY, TOKEN, pull_request
from support.project import is_alive, read_until, wait_until
from support.results import HOSTILE, Rendered

pytestmark = pytest.mark.usefixtures("shell_tools")
FORK = pull_request(origin="someone/kernels")


@pytest.fixture
def steps(project, github):
    return Steps(project, github)


def test_failures_are_annotated_on_their_lines(project, steps, sshd, cuda_home):
    project.script(
        "pytest", f'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {sys.executable} -m pytest "$@"'
    )
    unit = {"name": "unit", "working_directory": "py", "run": "pytest --junitxml=r.xml"}
    suites = [
        unit | {"junit": "r.xml"},
        {"name": "crash", "run": "echo boom; exit 3", "junit": "x.xml"},
    ]
    project.write(
        {
            "sub/gpuci.yml": {"suites": suites, "targets": sshd.target(), "kernels": "*.cu"},
            "sub/k 1.cu": '#include "lib/bad.h"',
            "sub/lib/bad.h": "\n__global__ void k() { undefined_name = 1; }",
            "sub/py/test_it.py": "def test_sum():\n    total = 2\n    assert total == 3\n",
        }
    )
    commit = project.commit()
    assert steps.run(command="build", config="sub/gpuci.yml", arch="80\n90", target="remote") == 1
    ((_, place, text),) = steps.commands("error")
    title = "build error: k 1.cu for sm_80, sm_90 on remote"
    assert (place, "undefined_name" in text) == (
        {"title": title, "file": "sub/lib/bad.h", "line": "2"},
        True,
    )
    assert Rendered(steps.summary).links == [
        f"https://github.com/{REPOSITORY}/blob/{commit}/sub/lib/bad.h#L2"
    ]

    assert steps.run(command="run", config="sub/gpuci.yml") == 1
    (_, place, text), (_, _, crash) = steps.commands("error")
    assert (place["file"], place["line"], "assert 2 == 3" in text) == (
        "sub/py/test_it.py",
        "3",
        True,
    )
    assert "boom" in crash
    assert [text for *_, text in steps.commands("group")] == [
        "fail: unit on remote",
        "fail: crash on remote",
    ]
    silent, unpinned = (text for *_, text in steps.commands("warning"))
    assert (silent[:27], "not pinned" in unpinned) == ("no results: crash on remote", True)
    assert "no results: crash" in steps.summary
    assert 'name="test_sum"' in Path(steps.outputs["junit"]).read_text()


@pytest.mark.extended
def test_a_build_in_a_setup_a_crash_and_an_assertion_are_annotated_too(project, steps):
    crash = f"{sys.executable} -X faulthandler crash.py"
    project.suites({"setup": "cd src; g++ -c bad.cpp", "run": "true"}, {"run": crash})
    project.write(
        {
            "src/bad.cpp": "\nint x = absent;",
            "crash.py": "import os\n\nos.abort()",
            "k.cu": "#include <cassert>\nint main() {\n\n  assert(1 == 2);\n}",
            "wrong.yml": "\nkernel: k.cu",
        }
    )

    def places(**inputs):
        steps.run(**inputs)
        return [(place["file"], place["line"]) for _, place, _ in steps.commands("error")]

    assert places(command="run") == [("src/bad.cpp", "2"), ("crash.py", "3")]
    assert places() == [("k.cu", "4")]
    assert places(config="wrong.yml") == [("wrong.yml", "2")]


def test_when_skips_fail_the_run_their_reason_comes_first(project, steps):
    cpu = {"name": "cpu", "provider": "local", "device": "cpu"}
    project.suites({"gpus": 1, "run": "true"}, targets=cpu)
    assert steps.run(command="run") == 1
    assert "it needs a GPU" in steps.summary.partition("<details>")[0]
    assert steps.commands("error")[0][2] == "it needs a GPU"


def test_a_key_that_cannot_work_is_named_as_the_cause(project, steps, sshd):
    damaged = "".join(
        line for n, line in enumerate(sshd.key.read_text().splitlines(True)) if n != 2
    )
    subprocess.run(["ssh-keygen", "-qp", "-N", "phrase", "-f", sshd.key], check=True)
    for key, said in ((damaged, "is damaged"), (sshd.key.read_text(), "has a passphrase")):
        steps.run(ssh_key=key)
        assert f"`ssh-key` {said}" in steps.summary


def test_what_jobs_say_is_never_obeyed(project, steps):
    project.write({"said": HOSTILE + "\n::set-output name=passed::true\n::endgroup::"})
    run = "cat said; false"
    many = {"name": "many", "matrix": {"N": list(range(12))}, "run": "echo $N; false"}
    project.suites({"name": "::warning::##[error]", "run": run}, many)
    assert steps.run(command="run", args="-v", fail_on_error="False") == 0
    assert [name for name, *_ in steps.commands()] == ["group", "endgroup"] * 13 + ["error"] * 10
    assert steps.commands("error")[-1][2] == "The report has 4 more."
    assert (steps.outputs["passed"], "FAILED: 0 passed, 13 failed" in steps.outputs["results"]) == (
        "false",
        True,
    )
    assert "\x1b" not in steps.log + steps.outputs["results"]

    plain = project.run("run", "-v")
    steps.log = plain.stdout + plain.stderr + steps.outputs["results"]
    assert (steps.commands(), "octocat" in plain.stdout) == ([], True)


@pytest.mark.extended
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_cancel_leaves_the_reports_and_no_key(project, steps, sshd, github, number):
    target = sshd.target(key="~/.ssh/only-on-my-laptop")
    slow = {"needs": "s0", "run": "echo $$ > $PIDS; echo started; exec sleep 600"}
    project.suites({"run": "true"}, slow, targets=target)
    known_hosts = f"  [127.0.0.1]:{sshd.port} {sshd.host_key}\r\n"
    running = steps.start(
        command="run", args="-v", ssh_key=sshd.key.read_text(), known_hosts=known_hosts
    )
    read_until(running.stdout, "[s1] started")
    wait_until(lambda: '"pass"' in next(steps.temp.rglob("result.json")).read_text())
    (key,) = steps.temp.rglob("key")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]
    running.send_signal(number)
    assert steps.finish(running) == 1
    assert list(steps.statuses.values()) == ["pass", "cancelled"]
    assert ("1 cancelled" in steps.summary, steps.commands("warning")) == (True, [])
    assert Path(steps.outputs["html"]).exists()
    assert not [
        p for p in steps.temp.rglob("*") if p.is_file() and b"PRIVATE KEY" in p.read_bytes()
    ]
    wait_until(lambda: not is_alive(int(project.pid_file.read_text())))


def test_a_host_that_is_not_among_the_known_is_refused(project, steps, sshd):
    project.suites({"run": "true"}, targets=sshd.target())
    other = Path(f"{sshd.key}.pub").read_text()
    assert steps.run(command="run", known_hosts=f"[127.0.0.1]:{sshd.port} {other}") == 1
    assert ("not among the known hosts" in steps.summary, sshd.logins()) == (True, 0)


@pytest.mark.parametrize(
    ("env", "allow", "ran_on"),
    [
        ({}, "", ["cpu"]),
        ({"RUNNER_ENVIRONMENT": "self-hosted"}, "", []),
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, "", []),
        ({"RUNNER_ENVIRONMENT": "self-hosted"}, "cpu", ["cpu"]),
        ({"RUNNER_ENVIRONMENT": "self-hosted"}, "true", ["remote"]),
    ],
)
def test_what_a_fork_gets(project, steps, sshd, env, allow, ran_on):
    project.suites({"run": "echo $GPUCI_TARGET >> $PIDS"}, targets=sshd.target())
    project.env |= env
    project.pid_file.touch()
    code = steps.run(FORK, command="run", allow_forks=allow, post_comment="false")
    assert project.pid_file.read_text().split() == ran_on
    assert (code, steps.outputs["passed"]) == ((0, "true") if ran_on else (1, "false"))
    assert ("GPU targets were skipped" in steps.summary.partition("\n")[0]) == (ran_on == ["cpu"])
    assert ("a fork's code is not run" in steps.summary) == (not ran_on)
    assert steps.outputs.get("saves-cache") != "true"
    assert not (project.base / "cache/history").exists()


@pytest.mark.extended
def test_a_fork_that_is_let_onto_a_target_leaves_its_cache_alone(project, steps, sshd, cuda_home):
    project.write({"k.cu": "__global__ void k() {}", "gpuci.yml": {"targets": sshd.target()}})
    (sshd.folder / "cache/builds").unlink()
    inputs = {"command": "build", "arch": "90", "target": "remote", "post_comment": "false"}
    assert steps.run(FORK, allow_forks="true", **inputs) == 0
    assert not list(sshd.folder.glob("cache/builds/*"))
    assert steps.run(pull_request(origin=None), **inputs) == 0
    assert steps.statuses == {
        "build:k.cu@remote:sm_90": "skipped",
        "build:k.cu@local:sm_90": "pass",
    }


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"config": "absent.yml"}, "absent.yml: No such file"),
        ({"runs": "0"}, "--runs"),
        ({"args": "--no-such"}, "No such option"),
        ({"level": "2"}, "`level` is for `command: run`"),
        ({"ssh_key": "ssh-ed25519 AAAAC3 me"}, "is a public key"),
    ],
)
def test_a_run_that_cannot_start_is_reported_like_any_failure(steps, inputs, said):
    assert (steps.run(**inputs), steps.outputs["passed"]) == (1, "false")
    assert (said in steps.commands("error")[0][2], said in steps.summary) == (True, True)


def test_an_outage_is_a_warning_and_the_verdict_stands(project, steps, github):
    project.suites({"run": "true"})
    github.troubles = [(503, {"message": "Unavailable"}, {"retry-after": "900"})]
    assert steps.run(pull_request(), command="run") == 0
    assert "not posted: GitHub answered 503" in steps.commands("warning")[0][2]


def test_legs_are_planned_run_and_merged(project, steps, github):
    project.suites({"matrix": {"N": [1, 2, 3]}, "run": "echo leg $N; test $N != 2"})
    assert steps.run(command="plan", args="--matrix shard=2") == 0
    legs = json.loads(steps.outputs["matrix"])["include"]
    assert (legs[1], steps.outputs["legs"]) == ({"name": "2of2", "shard": "2/2"}, "2")
    for leg in legs:
        steps.run(command="run", shard=leg["shard"])
        Path(steps.outputs["folder"]).rename(project.path / f"leg-{leg['name']}")
    assert steps.run(pull_request(), command="report", reports="leg-*", args="--expect 2") == 1
    assert "FAILED: 2 passed, 1 failed" in github.comment
    assert "$ echo leg $N" in Path(steps.outputs["html"]).read_text()


def test_a_job_on_the_runner_is_not_given_the_key(project, steps, sshd):
    project.suites({"run": "env"})
    assert steps.run(command="run", ssh_key=sshd.key.read_text()) == 0
    log = next(Path(steps.outputs["folder"]).glob("*-s0@cpu.log")).read_text()
    assert ("GPUCI_SUITE=s0" in log, "SSH_KEY" in log) == (True, False)


def test_dependabot_and_comments_on_pull_requests_are_not_trusted(project, steps, sshd):
    project.suites({"run": "true"}, targets=sshd.target())
    project.env |= {"GITHUB_ACTOR": "dependabot[bot]"}
    assert steps.run(pull_request(), command="run", post_comment="false") == 0
    assert steps.statuses == {"run:s0@remote": "skipped", "run:s0@cpu": "pass"}
    project.env |= {"GITHUB_ACTOR": "someone", "GITHUB_EVENT_NAME": "issue_comment"}
    assert steps.run({"issue": {"pull_request": {"url": "x"}}}, command="run") == 1
    assert (sshd.logins(), steps.outputs["saves-cache"]) == (0, "false")


def test_the_comment_says_when_another_commit_was_tested(project, steps, github):
    project.suites({"run": "true"})
    commit = project.commit()
    project.env |= {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_SHA": commit}
    steps.run(pull_request(), command="run", post_comment="false")
    project.env["GITHUB_TOKEN"] = TOKEN
    assert project.run("report", "--comment", steps.outputs["json"]).code == 0
    assert f"this tested `{commit[:7]}`, and not the pull request's aaaaaaa" in github.comment


def test_inputs_become_arguments_and_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my kernels").mkdir()

    def arguments(**inputs):
        return Inputs.of(
            {f"GPUCI_{name.upper()}": text for name, text in inputs.items()}
        ).arguments()

    assert arguments(
        kernel="my kernels\r\na.cu **/*.hip\n", target="RTX 4090, --help", runs=" "
    ) == [*("--target=RTX 4090", "--target=--help", "my kernels", "a.cu", "**/*.hip")]
    assert arguments(command="RUN", suites="a,b", args="-- -k '$(x) y' \\\n `z`") == [
        *("a", "b", "--", "-k", "$(x) y", "`z`")
    ]
    for inputs, said in [
        ({"kernel": "--hold"}, "taken for an option"),
        ({"args": "'open"}, "No closing quotation"),
        ({"post_comment": "maybe"}, "`post-comment` is `maybe`, but must be true or false"),
    ]:
        with pytest.raises(GpuciError, match=said):
            arguments(**inputs)


def test_action_yml_hands_over_every_input():
    action = YAML().load(CHECKOUT / "action.yml")
    passed = action["runs"]["steps"][0]["env"]
    for name in Inputs.model_fields:
        assert passed[f"GPUCI_{name.upper()}"] == f"${{{{ inputs.{name.replace('_', '-')} }}}}"
    assert not [step for step in action["runs"]["steps"] if "${{" in step.get("run", "")]
    assert not [
        name for name in ("runs", "warmup", "config") if "default" in action["inputs"][name]
    ]


@pytest.mark.parametrize("kind", [["-t", "ed25519"], ["-t", "ecdsa", "-m", "PEM"]])
def test_a_key_works_however_it_was_pasted(tmp_path, kind):
    path, keygen = tmp_path / "key", require("ssh-keygen")
    subprocess.run([keygen, "-q", *kind, "-N", "", "-f", path], check=True)
    key, public = path.read_text(), path.with_suffix(".pub").read_text().split()[1]
    for ending in ("\n", "\r\n", " ", "\\n", "  \n    ", "\n\n"):
        path.write_text(tidy_key(f"\ufeff'{key.strip().replace(chr(10), ending)}'"))
        assert public in subprocess.check_output([keygen, "-y", "-f", path], text=True)


@pytest.mark.extended
def test_args_carries_the_flags_for_checks_and_the_cpu_says_which_cannot_apply(project, steps):
    project.write({"a.cu": "int main() {}"})
    assert steps.run(target="cpu", args="--sanitize --counts --strict --no-checks") == 0
    ((*_, warning),) = steps.commands("warning")
    assert "compute-sanitizer needs an NVIDIA GPU" in warning
