"""Whatever stops a command, no report of an earlier run is left to pass for its own."""

import json
import os
import signal
import sys

import pytest

from gpuci import reports
from gpuci.results.saving import is_report, save
from support.project import heed_signals
from support.results import job, result

GREEN = result(job("earlier.cu")).to_json()
PATHS = {"json": "r.json", "junit": "r.xml", "markdown": "r.md", "html": "r.html"}
REPORTS = [*(f"--{name}={path}" for name, path in PATHS.items()), "--log-dir", "out"]
FILES = [*PATHS.values(), "out/result.json"]


@pytest.fixture
def stale(project):
    project.write(dict.fromkeys(FILES, GREEN))
    project.suites({"run": "true", "tags": "t"})
    return project


def assert_all_say(project, why):
    texts = {name: (project.path / name).read_text() for name in FILES}
    assert [name for name, text in texts.items() if why not in text or "earlier" in text] == []
    assert [json.loads(texts[name])["passed"] for name in texts if "json" in name] == [False] * 2
    assert 'errors="0"' not in texts["r.xml"].splitlines()[1]


@pytest.mark.parametrize(
    ("command", "code", "why"),
    [
        ("run -c bad.yml", 1, "bad.yml:1"),
        ("test -c bad.yml", 1, "bad.yml:1"),
        ("build -c bad.yml", 1, "bad.yml:1"),
        ("run --no-such-option", 2, "--no-such-option"),
        ("--no-such-option run", 2, "--no-such-option"),
        ("run --shard 3/2", 2, "is not a shard"),
        ("test --warmup many", 2, "--warmup"),
        ("run --base no-such-ref", 1, "--base"),
        ("run --skip-tag t", 1, "nothing is left to run"),
        ("run --durations gpuci.yml/below", 1, "could not write"),
        ("build missing.cu", 1, "missing.cu"),
        ("report missing.json", 1, "missing.json"),
        ("report", 2, "RESULT"),
    ],
)
def test_each_report_fails_and_says_why(stale, command, code, why):
    stale.write({"bad.yml": "suites: [{name: s, rnu: x}]"})
    assert stale.run(*command.split(), *REPORTS).code == code
    assert_all_say(stale, why)


def test_an_option_that_lacks_its_value(stale):
    assert stale.run("run", *REPORTS, "--level").code == 2
    assert_all_say(stale, "--level")
    merged = stale.run("report", "out")
    assert (merged.code, "--level" in merged.stdout) == (1, True)
    assert "stopped early" in stale.run("run", "--failed-in", "r.json").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_during_start_up(stale, number):
    os.mkfifo(stale.path / "slow.yml")
    client = stale.start("run", "-c", "slow.yml", *REPORTS, preexec_fn=heed_signals)
    with open(stale.path / "slow.yml", "w"):  # which waits until gpuci has opened it
        client.send_signal(number)
        code = stale.finish(client).code
    if number == signal.SIGKILL:
        assert [name for name in FILES if (stale.path / name).exists()] == []
    else:
        assert code == 130
        assert_all_say(stale, "a signal stopped gpuci")


def test_a_signal_that_a_library_swallows_still_stops_the_run(stale):
    swallowing = """if True:
        import contextlib, signal, gpuci.cli, gpuci.cli.options as options
        def load(*arguments, load=options.load):
            with contextlib.suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGTERM)
            return load(*arguments)
        options.load = load
        gpuci.cli.main()
    """
    stale.command = [sys.executable, "-c", swallowing]
    outcome = stale.run_suites()
    assert (outcome.code, outcome.statuses) == (130, {"s0": "cancelled"})


def test_a_link_stays_and_one_bad_path_does_not_spare_the_rest(stale):
    (stale.path / "link.json").symlink_to("r.json")
    outcome = stale.run("run", "--log-dir", "gpuci.yml/below", "--json", "link.json")
    assert (outcome.code, (stale.path / "link.json").is_symlink()) == (1, True)
    assert "logs cannot go" in (stale.path / "r.json").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "run --json r.json --help",
        "run no-such-suite -- --json r.json",
        "exec true --json r.json",
    ],
)
def test_what_is_not_only_a_report_is_left_alone(stale, command):
    stale.run(*command.split())
    assert {(stale.path / name).read_text() for name in FILES} == {GREEN}


@pytest.mark.parametrize(
    ("command", "path", "why"),
    [
        ("run --failed-in ./r.json --json r.json --no-such-option", "r.json", "--no-such-option"),
        ("run --failed-in=out/result.json --log-dir out", "out/result.json", "nothing is left"),
        ("report r.json missing.json --json r.json", "r.json", "missing.json"),
        ("report . --log-dir out", "out/result.json", "is a leg's result"),
    ],
)
def test_a_report_that_is_also_an_input_fails_and_keeps_its_jobs(stale, command, path, why):
    stale.run(*command.split())
    saved = json.loads((stale.path / path).read_text())
    assert (saved["passed"], why in saved["errors"][0]) == (False, True)
    assert saved["jobs"] == json.loads(GREEN)["jobs"]


@pytest.mark.parametrize("stop", ["--no-such-option", "missing.cu"])
def test_only_gpucis_own_files_are_removed_or_replaced(stale, stop):
    theirs = {
        "r.json": "int main() {}",
        "r.xml": '<?xml version="1.0"?><testsuites name="pytest"/>',
        "r.md": "### Notes",
        "r.html": "<!doctype html><title>Passed: exams</title>",
        "out/result.json": '{"format": 1}',
        "out/2026-notes.log": "",
        "out/2026-notes/junit/r.xml": "",
        "out/1-s@cpu.log": "",
        "out/1-s@cpu/notes": "",
    }
    stale.write(theirs)
    assert stale.run("test", stop, *REPORTS).code != 0
    assert {name: (stale.path / name).read_text() for name in theirs} == theirs


@pytest.mark.parametrize("status", ["pass", "fail", "interrupted"])
@pytest.mark.parametrize("name", PATHS)
def test_each_format_is_known_for_gpucis_own(tmp_path, name, status):
    made = result(interrupted=True) if status == "interrupted" else result(job("a.cu", status))
    path = tmp_path / "report"
    save(reports.files(**{name: path})[path](made), path)
    assert is_report(path)


def test_junit_copies_go_with_the_result_that_they_belong_to(project):
    write = """echo '<testcase name="a"/>' > r.xml"""
    project.suites({"run": write, "junit": "r.xml"}, {"run": write, "junit": "r.xml"})

    def copies_after(command):
        project.run(*command.split())
        return len(list((project.path / command.split()[-1]).rglob("r.xml")))

    assert copies_after("run --log-dir legs/1") == 2
    assert copies_after("report legs/1 --log-dir legs/1") == 2
    assert copies_after("report legs --log-dir all") == 2
    assert copies_after("run s1 --log-dir legs/1") == 1
    assert copies_after("report legs --log-dir all") == 1
    assert copies_after("report missing.json --log-dir all") == 0
    assert copies_after("run -c missing.yml --log-dir legs/1") == 0


@pytest.mark.parametrize("output", ["--log-dir=legs/all", "--json=legs/all/result.json"])
def test_a_merge_does_not_read_its_own_earlier_output(project, output):
    leg, merged = project.path / "legs/1/result.json", project.path / "legs/all/result.json"
    project.write({"legs/1/result.json": GREEN})
    assert project.run("report", "legs", output).code == 0
    leg.unlink()
    assert project.run("report", "legs", output).code == 1
    assert not json.loads(merged.read_text())["passed"]
    leg.write_text(result(job("later.cu")).to_json())
    assert project.run("report", "legs", output).code == 0
    project.write({"more.json": result(job("more.cu")).to_json()})
    assert project.run("report", "legs/all", "more.json", output).code == 0
    names = [each["name"] for each in json.loads(merged.read_text())["jobs"]]
    assert names == ["later.cu", "more.cu"]


def test_an_input_is_replaced_once_it_has_been_read(stale):
    assert stale.run("report", "r.json", "--json", "r.json").code == 0
    assert "earlier.cu" in (stale.path / "r.json").read_text()
    stale.write({"r.json": result(job("s0", "fail", "cpu", "run")).to_json()})
    assert stale.run("run", "--failed-in", "r.json", "--json", "r.json").code == 0
    assert json.loads((stale.path / "r.json").read_text())["passed"]


def test_a_cache_that_cannot_be_written_only_costs_the_durations(stale):
    stale.env["GPUCI_CACHE_DIR"] = str(stale.path / "gpuci.yml/below")  # not even by root
    outcome = stale.run("run", "--log-dir", "out")
    assert (outcome.code, outcome.stderr.count("durations and failures are not kept")) == (0, 1)
