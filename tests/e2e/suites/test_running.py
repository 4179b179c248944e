"""What a suite's command is given, and how its end is judged."""

import json
import re
import signal
from pathlib import Path

import pytest

from support import components
from support.project import is_alive, read_until, wait_until

CPU = {"name": "here", "provider": "local", "device": "cpu"}


def outputs(outcome):
    return {name: job["output"] for name, job in outcome.jobs.items()}


def test_setup_runs_once_and_what_it_exports_carries_over(project):
    project.env |= {"STALE": "1", "KEPT": "two\nexport LINES=here"}
    project.write(
        {"env.sh": "export PREFIX='/opt/my\nenv'; unset STALE", "sub/a.t": "", "sub/b.t": ""}
    )
    project.suites(
        {
            "setup": "source env.sh; echo once >> $TRACE; export CUDA_VISIBLE_DEVICES=7; cd /",
            "working_directory": "sub",
            "items": "*.t",
            "run": 'ls "$GPUCI_ITEM"; echo "$PREFIX|${STALE-gone}|$CUDA_VISIBLE_DEVICES|$KEPT"',
        },
        {"setup": "trap 'echo bye' EXIT; set -a; A=1", "run": "echo $A; ! env | grep ^gpuci_"},
        {"setup": "export A=2; exit 0", "run": "echo $A"},
    )
    rest = "\n/opt/my\nenv|gone||two\nexport LINES=here"
    outcome = project.run_suites()
    assert outputs(outcome) == {
        "s0:a.t": f"a.t{rest}",
        "s0:b.t": f"b.t{rest}",
        "s1": "1",
        "s2": "2",
    }
    assert Path(project.env["TRACE"]).read_text() == "once\n"
    assert (outcome.code, project.leftovers()) == (0, [])


def test_a_job_is_told_about_its_run(project):
    show = (
        "echo $GPUCI_COMMIT $GPUCI_REF $GPUCI_REPOSITORY $GPUCI_LEVEL $A$B $(ulimit -c) $GPUCI_PORT"
    )
    project.suites(
        {"run": f'{show}; echo x > "$GPUCI_OUTPUT/x"', "env": {"A": "a"}, "matrix": {"B": [1, 2]}}
    )
    commit = project.commit()
    project.git("remote", "add", "origin", "https://user:token@example.com/r.git")
    outcome = project.run_suites("--level", 3)
    told = [job["output"].rsplit(" ", 1) for job in outcome.jobs.values()]
    start = f"{commit} refs/heads/main https://example.com/r.git 3"
    assert [text for text, _ in told] == [f"{start} a1 0", f"{start} a2 0"]
    assert len({int(port) for _, port in told}) == 2
    assert Path(outcome.jobs["s0[1]"]["files"], "output/x").read_text() == "x\n"


def test_text_is_the_same_in_an_ascii_locale(project):
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "KEY": "clé"}
    project.suites(
        {"items_from": "echo größe", "run": "echo ✅ $GPUCI_ITEM $KEY", "secrets": "KEY"}
    )
    assert outputs(project.run_suites()) == {"s0:größe": "✅ größe ***"}


def test_every_way_to_fail_is_seen(project):
    project.suites(
        {"name": "first line", "run": "false\ntrue"},
        {"name": "pipe", "run": "false | cat"},
        {"name": "and", "run": "false && true"},
        {"name": "setup and", "setup": "false && true", "run": "true"},
        {"name": "crash", "run": "sh -c 'kill -SEGV $$'; true"},
        {"name": "folder", "working_directory": "absent", "run": "true"},
        {"name": "no items", "items_from": "true", "run": "echo $GPUCI_ITEM"},
        {"name": "listing", "items_from": "echo a; false", "run": "echo $GPUCI_ITEM"},
        {"name": "slow", "run": "sleep 600", "timeout": 0.2},
        {"name": "after", "needs": "pipe", "run": "true"},
        {"name": "gpu", "gpus": 1, "run": "true"},
        {"name": "after gpu", "needs": "gpu", "run": "true"},
        {"name": "secret", "secrets": "UNSET", "run": "true"},
        {"name": "fine", "run": "true"},
    )
    outcome = project.run_suites("--target=cpu")
    others = {"slow": "timeout", "after": "cancelled", "secret": "error", "fine": "pass"}
    others |= dict.fromkeys(("gpu", "after gpu"), "skipped")
    assert outcome.statuses == dict.fromkeys(outcome.jobs, "fail") | others
    assert "SIGSEGV" in outcome.jobs["crash"]["message"]
    assert outcome.jobs["setup and"]["message"] == "`setup` exited with 1"
    assert outcome.code == 1


def test_a_suite_that_needs_a_gpu_is_skipped_only_if_the_cpu_was_asked_for(project):
    project.suites(
        {"name": "any", "run": "true"},
        {"name": "gpu", "gpus": "all", "run": "true"},
        {"name": "hopper", "archs": "sm_90", "run": "true"},
        {"name": "after", "level": 2, "needs": "gpu", "run": "true"},
    )
    outcome = project.run_suites()
    assert outcome.statuses == {"any": "pass", "gpu": "error", "hopper": "error"}
    assert "no GPU driver" in outcome.jobs["gpu"]["message"]
    assert project.run_suites("any", "after").statuses["after"] == "cancelled"
    for flag in ("--target=cpu", "--untrusted"):
        outcome = project.run_suites(flag)
        assert (outcome.code, outcome.statuses["gpu"]) == (0, "skipped")


def test_a_background_process_that_is_killed_gets_a_note(project):
    project.suites({"run": "sleep 600 & until grep -qx sleep /proc/$!/comm; do :; done"})
    outcome = project.run_suites()
    assert outcome.job["notes"] == ["what it left running was killed, and does not count: sleep"]
    assert "what it left running was killed" in outcome.stdout


def test_a_listing_is_held_to_the_limits(project):
    listings = {"endless": "cat /dev/zero", "long": "seq 20000", "large": "seq 3000000"}
    project.suites(
        *({"name": k, "items_from": v, "run": ": $GPUCI_ITEM"} for k, v in listings.items())
    )
    endless, long, large = (job["message"] for job in project.run_suites().jobs.values())
    assert endless == "`items_from` printed more than 256 MiB, the limit, and was killed"
    assert long.startswith("with its 20,000 items, the run has more than 10,000 jobs")
    assert large == "`items_from` printed more than 16 MiB, the limit"


@pytest.mark.extended
def test_more_items_than_wait_on_the_target_all_run(project):
    project.suites({"items_from": "seq 200", "run": "test $GPUCI_ITEM != 200"})
    assert "199 passed, 1 failed" in project.run_suites().stdout


def test_an_interrupted_retry_keeps_its_own_output(project):
    run = "echo attempt $GPUCI_ATTEMPT; test $GPUCI_ATTEMPT = 2; sleep 600"
    project.suites({"run": run, "retries": 1})
    client = project.start_suites("--verbose")
    read_until(client.stderr, "] attempt 2")
    client.terminate()
    assert project.finish(client).job["output"] == "attempt 2"


def test_a_pass_on_a_retry_is_flaky(project):
    project.suites({"run": "test $GPUCI_ATTEMPT = 2", "retries": 3}, {"run": "false", "retries": 1})
    outcome = project.run_suites("s0")
    assert (outcome.code, outcome.job["status"], outcome.job["attempts"]) == (0, "flaky", 2)
    assert "PASSED: 0 passed, 1 flaky" in outcome.stdout
    job = project.run_suites("s1").job
    assert (job["status"], job["attempts"]) == ("fail", 2)


def test_arguments_and_items_stay_text(project):
    nasty = "$(touch pwned); 'a b' \"*\""
    project.write({f"{nasty}.t": ""})
    project.suites(
        {"run": "printf '<%s>'", "needs": "s2"},
        {"run": 'printf "<%s>" "$GPUCI_ITEM" "${@:-default}" | cat', "items": "*.t"},
        {"run": "echo built | cat"},
    )
    assert list(outputs(project.run_suites("s0", "s1", "--", nasty, "-k")).values()) == [
        *(f"<{nasty}><-k>", f"<{nasty}.t><{nasty}><-k>", "built")
    ]
    assert not (project.path / "pwned").exists()
    assert 'Put "$@"' in project.run_suites("s2", "--", "-k").stderr


def test_failed_runs_only_what_did_not_pass(project):
    project.suites(
        {"name": "build", "run": "true"},
        {
            "name": "list",
            "needs": "build",
            "items_from": "seq 3",
            "run": "test -e ok -o $GPUCI_ITEM != 2",
        },
        {"name": "deep", "level": 2, "run": "test -e ok"},
        {"name": "fine", "run": "true"},
    )
    project.run_suites("--level", 2)
    project.result_file.rename(project.base / "first.json")
    project.write({"ok": ""})
    expected = dict.fromkeys(("build", "list:2", "deep"), "pass")
    assert project.run_suites("--failed").statuses == expected
    nothing = project.run_suites("--failed")
    assert (nothing.code, "no job failed last time" in nothing.stderr) == (1, True)
    assert project.run_suites("--failed-in", project.base / "first.json").statuses == expected


def test_something_built_on_one_target_is_used_on_another(project, sshd):
    project.write({".gitignore": "dist\n", "data/x": "data\n"})
    (project.path / "link").symlink_to("data")
    build = "mkdir dist; echo 'echo $0 works' > dist/tool; chmod +x dist/tool; echo built >> $TRACE"
    project.add_tools("/bin/chmod")
    project.suites(
        {"name": "wheel", "targets": "remote", "run": f"cat link/x; {build}", "artifacts": "dist"},
        {"name": "use", "needs": "wheel", "matrix": {"N": [1, 2]}, "run": "dist/tool"},
        targets=[CPU, sshd.target(python=components.python38())],
    )
    outcome = project.run_suites("use", "-t", "here")
    works = "dist/tool works"
    assert outputs(outcome) == {"wheel": "data", "use[1]": works, "use[2]": works}
    assert Path(project.env["TRACE"]).read_text() == "built\n"
    assert Path(outcome.jobs["wheel"]["files"], "artifacts/dist/tool").exists()
    assert project.leftovers() == []


@pytest.mark.parametrize("where", ["local", "ssh"])
def test_secrets_travel_by_environment_and_are_masked(project, sshd, where):
    secret, credentials = "s3cr<e>t&value", ["GITHUB_TOKEN", "RUNPOD_API_KEY", "SSH_AUTH_SOCK"]
    project.env |= {"TOKEN": secret, **dict.fromkeys(credentials, "credential")}
    sshd.login_script.write_text("export GITHUB_TOKEN=credential")
    run = """
        test ${#TOKEN} = 14
        echo on command lines: $(cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -c 't&va[l]ue')
        printf %s "${TOKEN:0:5}"; sleep 0.2; echo "${TOKEN:5}"
        echo $TOKEN > $GPUCI_OUTPUT/log
        echo "<testcase name='n'><failure><![CDATA[$TOKEN]]></failure></testcase>" > r.xml
    """
    project.suites(
        {"setup": "set -x; export A=1", "run": run, "secrets": "TOKEN", "junit": "r.xml"},
        {"run": "! env | grep -e credential -e ^TOKEN"},
        targets=CPU if where == "local" else sshd.target(),
    )
    logs = project.base / "logs"
    outcome = project.run_suites("-v", "--log-dir", logs, "--junit", logs / "all.xml")
    assert outcome.jobs["s0"]["output"].endswith("on command lines: 0\n***")
    assert outcome.jobs["s0"]["failed_tests"][0]["text"] == "***"
    assert outcome.jobs["s1"]["status"] == "pass"
    kept = [path.read_text() for path in logs.rglob("*") if path.is_file()]
    assert not [text for text in (*kept, outcome.stdout, outcome.stderr) if "s3cr" in text]


def test_a_silent_job_is_warned_of(project):
    project.suites({"run": "until test -e go; do sleep 0.05; done", "silence_warning": 0.1})
    client = project.start_suites()
    read_until(client.stderr, "warning: it printed nothing for 0.1 s")
    project.write({"go": ""})
    job = project.finish(client).job
    assert (job["status"], "printed nothing" in job["notes"][0]) == ("pass", True)


def test_a_deadline_stops_work_and_keeps_what_there_is(project):
    report = "echo '<testsuite><testcase name=\"early\"/></testsuite>' > r.xml; sleep 600"
    project.suites(
        {"run": "true"}, {"run": report, "junit": "r.xml"}, {"run": "true", "needs": "s1"}
    )
    outcome = project.run_suites("--deadline", 8, "--junit", "all.xml")
    assert list(outcome.statuses.values()) == ["pass", "cancelled", "cancelled"]
    assert outcome.jobs["s1"]["tests"]["passed"] == 1
    assert (outcome.code, "deadline" in outcome.stdout) == (1, True)
    assert 'errors="2"' in (project.path / "all.xml").read_text()


def test_a_killed_gpuci_leaves_its_reports_and_no_process(project):
    project.suites({"run": "false"}, {"run": "setsid sleep 600 & echo $! > $PIDS; sleep 600"})
    client = project.start_suites("--junit", "all.xml")
    pid = int(wait_until(lambda: project.pid_file.exists() and project.pid_file.read_text()))
    wait_until(lambda: 'failures="1"' in (project.path / "all.xml").read_text())
    client.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(pid) and not project.leftovers())
    assert [job["status"] for job in project.saved_result()["jobs"]] == ["fail", "cancelled"]


def test_the_config_and_its_image_come_from_a_trusted_ref(project):
    images = {"default": "base:1", "release/*": "release:1"}
    project.suites({"run": "true", "container": {"image": images}}, {"run": "true", "level": 2})
    project.commit()
    project.suites({"run": "true", "container": "evil:1"})
    project.commit("change")

    def plan(*arguments):
        return project.run("plan", "--config-ref", "main", *arguments).stdout

    assert re.search(r"s0 .* in base:1\n.*s1 .*it is level 2", plan(), re.DOTALL)
    project.env["GITHUB_BASE_REF"] = "release/2.1"
    assert "in release:1" in plan()
    assert "in mine:2" in plan("--image", "mine:2")
    assert "git does not know `absent`" in project.run("run", "--config-ref", "absent").stderr


@pytest.mark.parametrize("flags", [[], ["--untrusted"]])
def test_chosen_submodules_are_checked_out(project, flags):
    library = project.base / "library"
    library.mkdir()
    (library / "header").write_text("from the library")
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Add"]):
        project.git(*words, cwd=library)
    project.add_tools(*(f"/usr/bin/{name}" for name in ("basename", "sed", "uname", "dirname")))
    project.suites({"submodules": "a", "run": "cat a/header; test ! -e b/header"})
    project.commit()
    for name in "ab":
        project.git("submodule", "--quiet", "add", library, name)
    project.commit()
    project.git("submodule", "--quiet", "deinit", "--all")
    # git gets these, although --untrusted keeps them from the jobs.
    project.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": "c"}
    job = project.run_suites(*flags).job
    assert (job["status"], job["output"]) == ("pass", "from the library")


def test_a_file_that_is_not_ours_is_not_written_over(project):
    project.suites({"run": "true"})
    project.write({"mine.json": json.dumps({"precious": 1})})
    assert (
        "not a file of gpuci's durations" in project.run_suites("--durations", "mine.json").stderr
    )
    assert "precious" in (project.path / "mine.json").read_text()


def test_what_failed_runs_again_at_its_level(project):
    project.suites({"run": "test -e ok -o $GPUCI_LEVEL -lt 3"})
    project.run_suites("--level", 3)
    assert project.run_suites().code == 0
    job = project.run_suites("--failed").job
    assert (job["status"], job["level"]) == ("fail", 3)


def test_a_job_cannot_pass_on_the_report_of_another(project):
    write = "sleep 0.3; mkdir -p out; echo '<testcase name=\"n\"/>' > out/b.xml"
    project.suites({"run": "sleep 0.8", "junit": "out/*.xml"}, {"run": write, "junit": "out/b.xml"})
    assert project.run_suites().statuses == {"s0": "fail", "s1": "pass"}


def test_what_a_job_did_not_leave_is_explained(project):
    project.suites(
        {"run": "ln -s /absent/base logs", "junit": "logs/**/test.xml"},
        {"setup": "export OUT=.", "run": "touch r.xml", "junit": "$OUT/r.xml"},
        {"run": "true", "artifacts": "dist/*.whl"},
        {"run": "true", "needs": "s2"},
        {"run": "true", "artifacts": "optional.log"},
        {"setup": "trap true EXIT; export A=1; exit 0", "run": "true"},
    )
    outcome = project.run_suites()
    assert list(outcome.statuses.values()) == ["fail", "fail", "fail", "cancelled", "pass", "fail"]
    assert "a link to /absent/base" in outcome.jobs["s0"]["message"]
    assert "names a variable" in outcome.jobs["s1"]["message"]
    assert "its variables were lost" in outcome.jobs["s5"]["output"]
