"""`pytest`, `ctest` and `gtest`, with the real frameworks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.components import missing, require

ODD_NAMES = ["Typed/Scale<float>.Works(2+2)", "a b  c", 'it\'s "so" $HOME `x`', "a;b", "-R", "é*"]


def verdicts(outcome):
    return {
        job.get("item"): (job["status"], *job.get("tests", {}).values())
        for job in outcome.jobs.values()
    }


@pytest.fixture
def with_pytest(project):
    project.script("pytest", f'exec {sys.executable} -m pytest "$@"')
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


@pytest.fixture
def ctests(project):
    project.add_tools(require("ctest"))

    def write(tests, folder="my build"):
        """Each test is a name, a shell command and its properties."""
        lines = [
            f"add_test([=[{name}]=] /bin/sh -c [=[{command}]=])\n"
            + "".join(f"set_tests_properties([=[{name}]=] PROPERTIES {each})\n" for each in more)
            for name, command, *more in tests
        ]
        project.write({f"{folder}/CTestTestfile.cmake": "".join(lines)})

    return write


def test_pytest_has_a_job_for_each_file(project, with_pytest):
    project.write(
        {
            "pytest.ini": "[pytest]\naddopts = -vv -x",
            "my tests/test_a[1].py": "def test_one(): pass\ndef test_slow(): assert False",
            "my tests/test_broken.py": "import no_such_module",
            "my tests/deep/test_no_jax.py": "import pytest\npytest.importorskip('no_jax')",
            "my tests/test_only_slow.py": "def test_slow(): assert False",
            "test_elsewhere.py": "def test_one(): assert False",
        }
    )
    project.suites({"pytest": "'my tests' -k 'not slow'"})
    outcome = project.run_suites()
    assert verdicts(outcome) == {
        "my tests/deep/test_no_jax.py": ("skipped", 0, 0, 1),
        "my tests/test_a[1].py": ("pass", 1, 0, 0),
        "my tests/test_broken.py": ("fail", 0, 1, 0),
    }
    assert "could not import 'no_jax'" in outcome.jobs["s0:my tests/deep/test_no_jax.py"]["message"]


@pytest.mark.extended
def test_pytest_takes_globs_test_ids_and_more_arguments(project, with_pytest):
    two = "def test_one(): pass\ndef test_two(): pass\ndef test_bad(): assert False"
    project.write({f"test_{name}.py": two for name in ("a", "b1", "b2", "c")})
    project.write({"test_b3.py": "import no_such_module"})
    project.suites({"pytest": "test_a.py::test_one test_b*.py", "max_jobs": 2})
    assert verdicts(project.run_suites("--", "-k", "not bad")) == {
        "test_a.py .. test_b1.py": ("pass", 3, 0, 0),
        "test_b2.py .. test_b3.py": ("fail", 2, 1, 0),
    }
    project.suites({"pytest": "test_a.py -k nothing"}, {"pytest": "no_such_folder"})
    assert [job["message"] for job in project.run_suites().jobs.values()] == [
        "`pytest` found no test",
        "the listing of `pytest` exited with 4",
    ]


@pytest.mark.extended
def test_pytest_starts_no_more_often_than_the_machine_can_use(project, with_pytest):
    project.write({f"test_{n:02}.py": "def test_one(): pass" for n in range(20)})
    project.suites({"pytest": []})
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert list(verdicts(project.run_suites()).values()) == [("pass", 5, 0, 0)] * 4
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.extended
def test_a_test_that_pytest_lists_and_never_runs_fails_the_job(project, with_pytest):
    # As a plugin that splits tests among machines does, whatever tests it is shown.
    halves = "def pytest_collection_modifyitems(items): del items[(len(items) + 1) // 2 :]"
    two = "def test_one(): pass\ndef test_two(): 1 / 0"
    project.write({"conftest.py": halves, "test_a.py": two, "test_b.py": two})
    project.suites({"pytest": []})
    job = project.run_suites().job
    assert job["status"] == "fail"
    assert "only 1 of the 2 tests that were listed" in job["message"]


def test_a_file_that_pytest_skips_whole_is_skipped_under_run_too(project, with_pytest):
    skips = "import pytest\npytest.skip('no GPU', allow_module_level=True)"
    project.write({"test_skips.py": skips, "test_empty.py": ""})
    run = 'pytest "$GPUCI_ITEM" --junitxml="$GPUCI_OUTPUT/r.xml"'
    project.suites({"items": "test_*.py", "run": run, "junit": "$GPUCI_OUTPUT/r.xml"})
    outcome = project.run_suites()
    assert outcome.statuses == {"s0:test_empty.py": "fail", "s0:test_skips.py": "skipped"}
    assert outcome.jobs["s0:test_skips.py"]["message"] == "every test was skipped: no GPU"


def test_ctest_runs_each_test_once_whatever_its_name(project, ctests):
    ctests(
        [
            *((name, f'echo {n} >>"$TRACE"') for n, name in enumerate(ODD_NAMES)),
            ("twice", "true"),
            ("twice", "false"),
            ("off", "false", "DISABLED TRUE"),
            ("skips", "exit 77", "SKIP_RETURN_CODE 77"),
            ("clean", "test -e used && test ! -e cleaned && : >cleaned", "FIXTURES_CLEANUP db"),
            ("uses", "test -e made && : >used", "FIXTURES_REQUIRED db"),
            ("make", "test ! -e made && : >made", "FIXTURES_SETUP db"),
            ("second", "test -e first", "DEPENDS first"),
            ("first", ": >first"),
        ]
    )
    project.suites({"setup": 'export WHERE="my build"', "ctest": "$WHERE"})
    assert verdicts(project.run_suites()) == {
        **dict.fromkeys(ODD_NAMES, ("pass", 1, 0, 0)),
        "twice + 1 more": ("fail", 1, 1, 0),
        "off": ("skipped", 0, 0, 1),
        "skips": ("skipped", 0, 0, 1),
        "uses + 2 more": ("pass", 3, 0, 0),
        "second + 1 more": ("pass", 2, 0, 0),
    }
    assert sorted(Path(project.env["TRACE"]).read_text().split()) == list("012345")


def test_ctests_own_options_choose_the_tests(project, ctests):
    labelled = [(name, "true", "LABELS gpu") for name in ("b1", "b2", "c1", "c2")]
    ctests([("a1", "false", "LABELS gpu"), ("a2", "false"), *labelled], "build")
    project.suites({"ctest": "build -E a1 -L gpu"})
    assert verdicts(project.run_suites()) == dict.fromkeys(
        ["b1", "b2", "c1", "c2"], ("pass", 1, 0, 0)
    )
    assert verdicts(project.run_suites("--", "-R", "2$")) == dict.fromkeys(
        ["b2", "c2"], ("pass", 1, 0, 0)
    )
    project.suites({"ctest": "build -R nothing"}, {"ctest": "."}, {"ctest": "$NOT_SET/build"})
    outcome = project.run_suites()
    assert set(outcome.statuses.values()) == {"fail"}
    assert outcome.jobs["s0"]["message"] == "`ctest` found no test"
    assert "NOT_SET" in outcome.jobs["s2"]["output"]


def test_a_serial_test_has_its_suite_to_itself(project, ctests):
    beside = ": >$$.busy; sleep 0.2; rm $$.busy"
    alone = "for n in 1 2 3; do sleep 0.1; ! ls *.busy || exit 1; done"
    ctests([("a", beside), ("b", alone, "RUN_SERIAL TRUE"), ("c", beside)], "build")
    project.script("ls", 'test -e "$1"')
    project.suites({"ctest": "build"})
    assert set(project.run_suites().statuses.values()) == {"pass"}


def test_many_tests_make_few_jobs_which_shards_and_failed_divide(project, ctests):
    tests = [(f"t{n:02}", f"test {n} != 41 || test -e ../mended") for n in range(64)]
    ctests(tests, "build")
    project.suites({"ctest": "build"})
    jobs = verdicts(project.run_suites())
    assert len(jobs) == 16
    assert jobs["t40 .. t43"] == ("fail", 3, 1, 0)
    assert list(verdicts(project.run_suites("--failed"))) == ["t40 .. t43"]

    # With fewer tests, no job has that name. The test that failed must run all the same.
    ctests(tests[39:43], "build")
    project.write({"mended": ""})
    assert list(verdicts(project.run_suites("--failed"))) == ["t39", "t40", "t41", "t42"]
    assert "no job failed last time" in project.run_suites("--failed").stderr
    shares = [verdicts(project.run_suites("--shard", f"{n}/2")) for n in (1, 2)]
    assert sorted([*shares[0], *shares[1]]) == ["t39", "t40", "t41", "t42"]


def test_a_listed_test_that_does_not_run_fails_the_job(project, ctests):
    shrinks = 'if(NOT "$ENV{GPUCI_ITEM}" STREQUAL "")\nreturn()\nendif()'
    tests = f"add_test(a /bin/true)\n{shrinks}\nadd_test(b /bin/true)"
    project.write({"build/CTestTestfile.cmake": tests})
    project.suites({"ctest": "build", "max_jobs": 1})
    job = project.run_suites().job
    assert (job["status"], job["message"]) == ("fail", "the report lacks what was listed: b")


def test_googletest_has_a_job_for_each_test_suite(project):
    if not Path("/usr/include/gtest/gtest.h").exists():
        missing("GoogleTest")
    source = """
        #include <gtest/gtest.h>
        TEST(Math, Good) {}
        TEST(Math, Bad) { FAIL(); }
        TEST(Math, Skips) { GTEST_SKIP(); }
        TEST(DISABLED_Later, One) { FAIL(); }
        TEST(Leaves, Early) { exit(0); }
        struct Odd : testing::Test { void TestBody() override {} };
        auto* odd = testing::RegisterTest("Typed/Scale<std::pair<a, \\"b\\">>", "Works(2-2*2);",
            nullptr, nullptr, __FILE__, __LINE__, [] { return new Odd; });
    """
    project.write({"t.cpp": source})
    build = [require("g++"), "t.cpp", "-lgtest_main", "-lgtest", "-o", "t"]
    subprocess.run(build, cwd=project.path, check=True)
    project.suites({"gtest": "t"})
    assert verdicts(project.run_suites()) == {
        "DISABLED_Later": ("skipped", 0, 0, 1),
        "Leaves": ("fail", 0, 0, 0),
        "Math": ("fail", 1, 1, 1),
        'Typed/Scale<std::pair<a, "b">>': ("pass", 1, 0, 0),
    }
    assert verdicts(project.run_suites("--", "--gtest_filter=Math.*-*Bad")) == {
        "Math": ("pass", 1, 0, 1)
    }
    project.suites({"gtest": "t --gtest_filter=Nothing"}, {"gtest": "/bin/true"})
    assert [job["message"] for job in project.run_suites().jobs.values()] == [
        "`gtest` found no test",
        "`gtest` wrote no list of tests that gpuci can read. Check its arguments",
    ]
