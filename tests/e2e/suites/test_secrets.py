"""Secrets through the real command: every way out, and who gets them."""

import base64
import sys
from pathlib import Path

import pytest

from support.action import Steps
from support.github import GitHub, pull_request
from support.project import wait_until

TOKEN = "made_up_value_0123456789abcdefghijklm"


@pytest.fixture(autouse=True)
def token(project):
    project.env["HF"] = TOKEN


def files_holding(folder, *texts):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return [
        path
        for path in paths
        if any(text.encode() in bytes(path) + path.read_bytes() for text in texts)
    ]


def test_no_report_log_or_file_name_shows_a_secret(project):
    project.write(
        {
            "test_a.py": """
                import os, pytest
                HF = os.environ["HF"]
                def test_equal(): assert HF == "something else"
                def test_coloured(): pytest.fail(HF[:5] + "\\x1b[0m" + HF[5:])
                @pytest.mark.parametrize("value", [HF])
                def test_named(value): assert not value
            """
        }
    )
    report = "$GPUCI_OUTPUT/r.xml"
    left = """
        env | grep --color=always made_ > a.log; cat a.log > "$GPUCI_OUTPUT/$HF.log"
        echo '{"metrics": [{"name": "'$HF'", "value": 1, "unit": "ms"}]}' > m.json
    """
    project.suites(
        {
            "run": f"{sys.executable} -m pytest -p no:cacheprovider --junitxml={report}",
            "junit": report,
            "secrets": "HF",
        },
        {"run": left, "artifacts": "a.log", "metrics": "m.json", "secrets": "HF"},
        {"run": "env | grep --color=always made_; false", "secrets": "HF"},
        {"items_from": "echo ${HF:0:20}", "run": "echo $GPUCI_ITEM", "secrets": "HF"},
    )
    out = project.base / "out"
    kinds = ("junit", "html", "markdown", "durations")
    outcome = project.run_suites("-v", f"--log-dir={out}", *(f"--{k}={out / k}" for k in kinds))
    assert list(outcome.statuses.values()) == ["fail", "pass", "fail", "fail"]
    assert outcome.jobs["s0"]["tests"]["failed"] == 3
    assert outcome.jobs["s1"]["notes"] == ["a.log had a secret, which was masked"]
    assert "HF=***" in outcome.stdout
    (out / "terminal").write_text(outcome.stdout + outcome.stderr)
    assert files_holding(out, TOKEN[:8], TOKEN[8:20], TOKEN[-8:]) == []


@pytest.mark.extended
def test_kernels_builds_and_other_suites_do_not_get_a_secret(project, cuda_home):
    project.write({"a.cu": '#include <stdlib.h>\nint main() { return !!getenv("HF"); }\n'})
    without = 'test -z "${HF+set}"'
    builds = [{"name": "b", "run": "echo HF is ${HF-unset}; false", "device_code": "a.o"}]
    project.suites({"run": f"! {without}", "secrets": "HF"}, {"run": without}, builds=builds)
    assert project.run_suites().statuses == {"s0": "pass", "s1": "pass"}
    assert project.test("a.cu", "--no-checks").job["status"] == "pass"
    assert project.build("--arch", "90").jobs["b"]["output"].endswith("HF is unset")


@pytest.mark.parametrize("content", ["$HF", "\\0$HF"])
def test_an_altered_artifact_is_not_passed_on(project, sshd, content):
    here = {"name": "here", "provider": "local", "device": "cpu"}
    make = {"secrets": "HF", "targets": "remote", "artifacts": ["out/*", "$GPUCI_OUTPUT/*.log"]}
    write = f'mkdir -p out; echo ok > out/$GPUCI_SUITE; printf "{content}" > $GPUCI_OUTPUT/a.log'
    project.suites(
        {**make, "name": "clean", "run": write},
        {
            **make,
            "name": "dirty",
            "run": f"{write}; cat $GPUCI_OUTPUT/a.log > out/bad",
            "needs": "clean",
        },
        {"name": "of-clean", "needs": "clean", "targets": "here", "run": "grep ok out/clean"},
        {"name": "there", "needs": "dirty", "targets": "remote", "run": "grep -a made_ out/bad"},
        {"name": "of-dirty", "needs": "dirty", "targets": "here", "run": "true"},
        targets=[here, sshd.target()],
    )
    outcome = project.run_suites("-t", "here", "-t", "remote")
    assert list(outcome.statuses.values()) == ["pass"] * 4 + ["error"], outcome.stdout
    assert "it needs out/bad from dirty" in outcome.jobs["of-dirty"]["message"]
    assert files_holding(project.path, TOKEN, "***") == []


def test_what_setup_derives_reaches_its_jobs_and_no_file(project):
    derived = base64.b16encode(TOKEN.encode()).decode()
    project.env["STALE"] = "1"
    project.suites(
        {
            "setup": f"export AUTH=$({sys.executable} hex.py) ODD=$'a\\n\\xff$b'; unset STALE",
            "items_from": 'test "$AUTH" && echo running',
            "run": "echo ${#AUTH} ${#ODD} ${STALE-gone} ${gpuci_exports-gone}; touch $GPUCI_ITEM\n"
            "until test -e go; do sleep 0.02; done",
            "secrets": "HF",
        }
    )
    project.write({"hex.py": "import os; print(os.environ['HF'].encode().hex().upper())"})
    client = project.start_suites()
    wait_until((project.path / "running").exists)
    assert files_holding(project.scratch, derived) == []
    project.write({"go": ""})
    assert project.finish(client).job["output"] == f"{len(derived)} 5 gone gone"


def test_a_setup_with_secrets_that_exports_too_much_or_leaves_early(project):
    project.suites(
        {"setup": "export A=$(printf %125000s)", "run": "true", "secrets": "HF"},
        {"setup": "export A=1; exec sleep 0", "run": "true", "secrets": "HF"},
    )
    large, early = project.run_suites().jobs.values()
    assert (large["status"], "exported over 120 KiB" in large["message"]) == ("error", True)
    assert (early["status"], "variables were lost" in early["output"]) == ("fail", True)


def test_an_untrusted_change_skips_what_needs_a_secret(project):
    project.suites(
        {"run": "touch ran", "secrets": "HF"},
        {"run": "touch ran", "needs": "s0"},
        {"run": 'test -z "${HF+set}"'},
    )
    outcome = project.run_suites("--untrusted")
    assert outcome.statuses == {"s0": "skipped", "s1": "skipped", "s2": "pass"}
    assert "needs the secret HF" in outcome.jobs["s0"]["message"]
    assert (outcome.code, (project.path / "ran").exists()) == (0, False)


def test_an_untrusted_change_inherits_no_secret_even_if_it_drops_the_declaration(project):
    project.env |= {
        "CUDA_HOME": "/opt/cuda",
        "MAX_JOBS": "4",
        "MODELS": str(project.base),
        "LIKE_A_PATH": "/made-up-5",
        "SSH_AUTH_SOCK": f"{project.base}/made-up-6",
        "CUDA_LICENSE_KEY": "made-up-1",
        "PIP_INDEX_URL": "https://me:made-up-2@example.invalid",
        "DECLARED": "made-up-3",
        "CXXFLAGS": "-DKEY=made-up-3",
    }
    project.suites(
        {"run": 'env > "$GPUCI_OUTPUT/env"'}, {"run": "true", "secrets": "DECLARED", "level": 2}
    )
    given = ["HF", "COPY=made-up-3", "API_TOKEN=made-up-4", "DECLARED", "BACKEND=jax"]
    outcome = project.run_suites("--untrusted", *(f"--env={each}" for each in given))
    seen = Path(outcome.job["files"], "output/env").read_text()
    assert [line for line in seen.splitlines() if "made" in line or "***" in line] == []
    kept = {"CUDA_HOME=/opt/cuda", "MAX_JOBS=4", f"MODELS={project.base}", "BACKEND=jax"}
    assert kept <= set(seen.splitlines())
    assert outcome.stderr.count("--untrusted leaves out --env") == 4


def test_an_untrusted_kernel_inherits_no_secret(project):
    project.write({"a.cu": '#include <stdlib.h>\nint main() { return !!getenv("HF"); }\n'})
    assert project.test("a.cu", "--no-checks").job["status"] == "fail"
    assert project.test("a.cu", "--no-checks", "--untrusted").job["status"] == "pass"


def test_a_forks_run_in_the_action_gets_no_secret(project):
    project.suites({"run": "false", "secrets": "HF"}, {"run": 'test -z "$HF$OTHER"'})
    project.env["OTHER"] = "made-up-and-undeclared"
    with GitHub() as github:
        steps, fork = Steps(project, github), pull_request(origin="someone/kernels")
        assert steps.run(fork, command="run", post_comment="false") == 0
    assert steps.statuses == {"run:s0@cpu": "skipped", "run:s1@cpu": "pass"}


def test_a_kernels_output_is_judged_as_printed_whatever_a_suites_secret_is(project):
    project.env["DB_USER"] = "postgres"
    project.write({"k.cu": 'int main() { puts("postgres is down"); }'})
    kernels = [{"files": "k.cu", "reject": "postgres is"}]
    project.suites({"run": "true", "secrets": "DB_USER"}, kernels=kernels)
    assert project.test().job["message"].startswith("the output matches `reject")
