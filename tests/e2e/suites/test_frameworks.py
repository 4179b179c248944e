"""What real pytest, GoogleTest and ctest write, and how it is judged."""

import shutil
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support.components import missing, require

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider -p no:xdist -p no:hypothesispytest"
ONE_PASS = "<testsuite><testcase name='a'/></testsuite>"


def verdicts(outcome):
    return {name: (job["status"], *job["tests"].values()) for name, job in outcome.jobs.items()}


def test_pytest(project):
    project.write(
        {
            "test_mixed.py": """
                import pytest

                @pytest.fixture
                def leaky():
                    yield
                    raise OSError("in teardown")

                def test_fails_twice(leaky):
                    assert 1 == 2, "\\x1b[31m\\0"

                @pytest.mark.flaky(reruns=2)
                def test_never(): assert False

                tries = []
                @pytest.mark.flaky(reruns=2)
                def test_at_last():
                    tries.append(1)
                    assert len(tries) == 3

                @pytest.mark.skip
                def test_skipped(): pass
            """,
            "test_crash.py": "import os\ndef test_a(): os._exit(0)",
            "test_skips.py": "import pytest\ndef test_a(): pytest.skip('no GPU')",
        }
    )
    run = f'{PYTEST} "$GPUCI_ITEM" --junitxml=$GPUCI_OUTPUT/r.xml || true'
    project.suites({"items": "test_*.py", "run": run, "junit": "$GPUCI_OUTPUT/r.xml"})
    outcome = project.run_suites("--junit", "all.xml")
    assert verdicts(outcome) == {
        "s0:test_crash.py": ("fail", 0, 0, 0),
        "s0:test_mixed.py": ("fail", 1, 2, 1),
        "s0:test_skips.py": ("skipped", 0, 0, 1),
    }
    assert "r.xml was not written" in outcome.jobs["s0:test_crash.py"]["message"]
    assert "exited with 0 all the same" in outcome.jobs["s0:test_mixed.py"]["message"]
    assert "x test_mixed.test_fails_twice: AssertionError" in outcome.stdout
    merged = ElementTree.parse(project.path / "all.xml").getroot()
    assert [merged.get(key) for key in ("tests", "failures", "skipped")] == ["6", "3", "2"]
    assert len(merged.findall("*/testcase/failure")) == 3


@pytest.mark.extended
def test_pytest_may_count_subtests_but_must_finish(project):
    subtests = """
        def test_a(subtests):
            for n in range(3):
                with subtests.test(n=n): pass
    """
    leaves = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', returncode=0)"
    project.write({"test_subtests.py": subtests, "test_leaves.py": leaves})
    run = f'{PYTEST} "$GPUCI_ITEM" -o junit_suite_name=mine --junitxml=$GPUCI_OUTPUT/r.xml'
    project.suites({"items": "test_*.py", "run": run, "junit": "$GPUCI_OUTPUT/r.xml"})
    assert verdicts(project.run_suites()) == {
        "s0:test_leaves.py": ("fail", 1, 0, 0),
        "s0:test_subtests.py": ("pass", 1, 0, 0),
    }


def test_googletest_and_ctest(project):
    if not Path("/usr/include/gtest/gtest.h").exists():
        missing("GoogleTest")
    project.write(
        {
            "t.cpp": """
                #include <gtest/gtest.h>
                TEST(Math, Good) {}
                TEST(Math, Bad) { EXPECT_EQ(1, 2); }
                TEST(Math, Skips) { GTEST_SKIP(); }
                TEST(Math, DISABLED_Off) {}
                struct Gpu : testing::Environment {
                  void SetUp() override { if (getenv("NO_GPU")) GTEST_SKIP(); }
                };
                auto* gpu = testing::AddGlobalTestEnvironment(new Gpu);
            """,
            "CTestTestfile.cmake": """
                add_test(good ./t --gtest_filter=*Good)
                add_test(bad ./t --gtest_filter=*Bad)
                add_test(absent ./no-such-program)
                add_test(off ./t)
                set_tests_properties(off PROPERTIES DISABLED TRUE)
                add_test(skips /bin/sh -c "exit 77")
                set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
            """,
        }
    )
    build = [shutil.which("g++"), "t.cpp", "-lgtest_main", "-lgtest", "-o", "t"]
    subprocess.run(build, cwd=project.path, check=True)
    # They all write one file, and so must take turns.
    gtest, ctest = "./t --gtest_output=xml:r.xml", f"{require('ctest')} --output-junit r.xml"
    runs = {
        "gtest": gtest,
        "gtest none": f"{gtest} --gtest_filter=Nothing",
        "gtest no GPU": f"NO_GPU=1 {gtest}",
        "ctest": ctest,
        "ctest absent": f"{ctest} -R 'good|absent' || true",
        "ctest fine": f"{ctest} -R 'good|off|skips'",
        "ctest none": f"{ctest} -R nothing",
    }
    project.suites(*({"name": name, "run": run, "junit": "r.xml"} for name, run in runs.items()))
    outcome = project.run_suites()
    assert verdicts(outcome) == {
        "gtest": ("fail", 1, 1, 2),
        "gtest none": ("fail", 0, 0, 0),
        "gtest no GPU": ("skipped", 0, 0, 4),
        "ctest": ("fail", 1, 2, 2),
        "ctest absent": ("fail", 1, 1, 0),
        "ctest fine": ("pass", 1, 0, 2),
        "ctest none": ("fail", 0, 0, 0),
    }
    (failed,) = outcome.jobs["gtest"]["failed_tests"]
    assert (failed["name"], failed["line"]) == ("Math.Bad", 4)
    assert "Expected equality" in outcome.jobs["ctest"]["failed_tests"][0]["text"]
    assert outcome.jobs["ctest none"]["message"] == "no results: r.xml has no tests"


def test_the_message_says_what_is_wrong_with_the_report(project):
    project.write(
        {"old.xml": ONE_PASS, "cache/old/test.xml": ONE_PASS.replace("/>", "><error/></testcase>")}
    )
    (project.path / "cache/loop").symlink_to(".")
    (project.path / "cache/again").symlink_to(".")
    bazel = f'ln -s cache testlogs; mkdir cache/new; echo "{ONE_PASS}" > cache/new/test.xml'
    cases = {
        "no results: old.xml is older than the job": ("true", "old.xml"),
        "cut.xml is cut off": (f'echo "{ONE_PASS[:-5]}" > cut.xml', "cut.xml"),
        "blank.xml is empty": ("touch blank.xml", "blank.xml"),
        "no results: b.xml has no tests": (
            f"""echo "{ONE_PASS}" > a.xml; echo '<testsuite tests="0" time=""/>' > b.xml""",
            ["a.xml", "b.xml"],
        ),
        "the command exited with 3, although its report has no failed test": (
            f'echo "{ONE_PASS}" > c.xml; exit 3',
            "c.xml",
        ),
        "": (bazel, "testlogs/**/test.xml"),
    }
    project.suites(*({"run": run, "junit": junit} for run, junit in cases.values()))
    jobs = project.run_suites().jobs
    assert [job["message"] for job in jobs.values()] == list(cases)
    assert [job["status"] for job in jobs.values()] == ["fail"] * 5 + ["pass"]
    assert jobs["s5"]["tests"]["passed"] == 1
