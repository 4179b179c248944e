"""`gpuci run --sanitize`, with stand-ins for the GPU and for compute-sanitizer."""

import re
import textwrap

import pytest

from support.components import require
from support.sanitizer import NEVER_STARTED, NO_CUDA, StandInSanitizer, log, overrun

TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]


def launched_from(*frames):
    lines = ["Saved host backtrace up to driver entry point at kernel launch time"]
    lines += [f"    Host Frame: {each}" for each in frames]
    return textwrap.dedent(overrun()).rstrip() + "".join(f"\n    {line}" for line in lines)


@pytest.fixture
def tool(project, host):
    host(1)
    project.write({"k.cu": "__global__ void fill(float* p) {\n  p[1000] = 1;\n}"})
    return StandInSanitizer(project)


def test_each_job_runs_again_under_the_tools(project, tool):
    in_gtest = ["fill_all() [0xacd4] in t", "My_Math_Adds_Test::TestBody() [0x8ccb] in t"]
    in_pytest = ["forward in module.py:9", "test_adds in test_math.py:58", "main in __init__.py:2"]
    cases = {
        "clean": (log(), "pass", 4),
        "gtest": (log(launched_from(*in_gtest)), "fail", 1),
        "pytest": (log(launched_from(*in_pytest)), "fail", 1),
        "host_only": (NO_CUDA, "pass", 1),
        "gives_up": (NO_CUDA, "error", 1),
        "broken_tool": (NEVER_STARTED, "error", 1),
        "silent_tool": ("", "error", 1),
    }
    for case, (text, *_) in cases.items():
        tool.reports(case, memcheck=text)
    tests = "<testcase classname='My_Math' name='Adds'/><testcase name='other'/>"
    run = f"""
        echo "<testsuite>{tests}</testsuite>" >"$GPUCI_OUTPUT/r.xml"
        echo "${{GPUCI_SANITIZING:-plain}} $BUILT_WITH" | cat >"$GPUCI_OUTPUT/which"
        cat "$GPUCI_OUTPUT/which"
        test "$CASE$GPUCI_SANITIZING" != gives_up1
    """
    suite = {"run": run, "junit": "$GPUCI_OUTPUT/r.xml", "matrix": {"CASE": list(cases)}}
    project.suites({**suite, "setup": 'export BUILT_WITH="$NVCC_APPEND_FLAGS"', "retries": 1})
    outcome = project.run_suites("--sanitize")
    jobs = dict(zip(cases, outcome.jobs.values(), strict=True))

    for case, (_, status, tools) in cases.items():
        assert jobs[case]["status"] == status, jobs[case]
        assert [run[:2] for run in tool.runs(case)] == [[each, "0"] for each in TOOLS[:tools]]
    assert jobs["clean"]["output"] == "plain -lineinfo"
    with open(f"{jobs['clean']['files']}/output/which") as kept:
        assert kept.read() == "plain -lineinfo\n"
    (finding,) = jobs["gtest"]["findings"]
    assert (finding["file"], finding["line"], finding["source"]) == ("k.cu", 2, "p[1000] = 1;")
    assert finding["test"] == "My_Math.Adds"
    assert jobs["pytest"]["findings"][0]["test"] == "test_math.py::test_adds"
    assert "checked nothing" in jobs["host_only"]["notes"][0]
    assert re.search(r"the checks saw no kernel run on \w+ in s0\[host_only\]\n", outcome.stdout)


def test_the_key_is_for_one_suite_and_a_lone_test_is_named(project, tool):
    project.add_tools(require("ctest"))
    tool.reports("bad", memcheck=log(overrun()))
    project.write({"CTestTestfile.cmake": 'add_test("a<b>" /bin/true)'})
    bad = {"ctest": ".", "env": {"CASE": "bad"}}
    keyed = {**bad, "sanitize": True}
    only_there = {"run": 'test -z "$GPUCI_SANITIZING"', "sanitize": True, "env": {"CASE": "x"}}
    project.suites(keyed, bad, {**keyed, "gpus": 0}, only_there, sanitize=True)
    outcome = project.run_suites()
    assert list(outcome.statuses.values()) == ["fail", "pass", "pass", "fail"]
    assert outcome.jobs["s0:a<b>"]["findings"][0]["test"] == "a<b>"
    assert outcome.jobs["s3"]["message"].startswith("under memcheck, the program exited with 1")
    assert project.run_suites("--no-sanitize").code == 0
