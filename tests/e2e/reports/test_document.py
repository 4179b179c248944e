"""What holds in every format, since all of them draw one document."""

import html as entities
import re
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from gpuci.github import annotations
from gpuci.reports import html, junit, markdown, sections, terminal
from gpuci.reports.document import Detail, Problem, Row, Section, Table
from gpuci.results.model import Case
from gpuci.results.readers.junit import JunitReader
from support.results import HOSTILE, Rendered, job, result

BASE = {"ref": "main", "commit": "abcdef123"}


@pytest.fixture
def drawn(capsys):
    """The text of the terminal, Markdown and HTML reports, with no markup."""

    def drawn(run, verbose=False):
        terminal.print_report(run, verbose)
        pages = markdown.render(run), html.render(run).partition("<body>")[2]
        texts = (entities.unescape(re.sub("<[^>]*>", "", page)) for page in pages)
        return [capsys.readouterr().out, *texts]

    return drawn


def counted(reports, text):
    return [each.count(text) for each in reports]


def failing_suite(name, messages, **fields):
    tests = [{"name": f"{name}_{n}", "message": text} for n, text in enumerate(messages)]
    counts = {"passed": 0, "failed": len(tests), "skipped": 0}
    return job(name, "fail", kind="run", tests=counts, failed_tests=tests, **fields)


def test_a_kind_of_job_that_no_section_knows_is_in_all_four_formats(drawn):
    metric = {"method": "reported", "value": 3, "unit": "lumens"}
    slower = {"name": "glow", "verdict": "slower", "change_percent": 50, "base_value": 2}
    toy = job(
        "x",
        "fail",
        "cpu",
        "toy",
        message="it wobbled",
        notes=["wound twice"],
        benchmarks=[metric | slower, metric | {"name": "spin", "value": 7}],
        base={"state": "compared"},
    )
    other = job("y", target="cpu", kind="toy", message="it stood", notes=["wound once"])
    run = result(toy, other, job("k.cu"), base=BASE)
    assert toy.id == "toy:x@cpu"
    for text in (*drawn(run), junit.render(run)):
        for said in ("toy", "it wobbled", "wound twice", "it stood", "wound once", "spin"):
            assert said in text
        assert "7.000 lumens" in text
        assert re.search(r"slower\W+x\W+glow\W.*2\.000 lumens.*3\.000 lumens.*\+50\.0%", text, re.S)
    for text in drawn(run):
        assert re.search(r"x\W+toy\W+cpu\W+fail\W+y\W+toy\W+cpu\W+pass", text)
    assert ElementTree.fromstring(junit.render(run))[0].get("failures") == "1"


def test_an_unknown_kinds_name_stays_text():
    page = Rendered(markdown.render(result(job("x", kind=HOSTILE.partition(":")[0]))))
    assert (page.links, "octocat" in page.prose, "script" in page.tags) == ([], False, False)


def test_a_new_section_is_one_function_and_one_line(drawn, monkeypatch):
    def heat(run):
        table = Table(("Job", "Heat"), [Row({"Job": "k.cu", "Heat": "81 @C"}, run.jobs)], ("Heat",))
        problem = Problem("warning", [Detail("the fan stopped")], run.jobs, "0 rpm")
        yield Section("heat", "Temperatures", tables=[table], problems=[problem])

    monkeypatch.setattr(sections, "_MODULES", [*sections._MODULES, SimpleNamespace(sections=heat)])
    run = result(job("k.cu"))
    for text in drawn(run):
        assert all(each in text for each in ("Temperatures", "81 @C", "the fan stopped", "0 rpm"))
    assert "k.cu: heat 81 @C" in junit.render(run)
    assert "@" not in Rendered(markdown.render(run)).prose


def test_a_run_with_no_jobs_has_only_its_verdict(drawn):
    printed, *pages = drawn(result())
    assert printed == "FAILED: nothing ran\n"
    assert counted(pages, "nothing ran") == [1, 1]


def test_several_kinds_share_one_verdict(drawn):
    jobs = job("unit", kind="run"), job("k.cu"), job("k.cu", kind="build", arch="sm_90")
    *tables, verdict = drawn(result(*jobs))[0].split("\n\n")
    assert [each.split()[0] for each in tables] == ["Builds", "Kernels", "Suites"]
    assert verdict == "PASSED: 3 passed, 0 skipped, 0 unchecked\n"


def test_a_compilers_warning_is_told_once_for_all_architectures(drawn):
    def build(arch):
        warning = {"severity": "warning", "file": "k.cu", "line": 3, "text": f"unused on {arch}"}
        return job("k.cu", kind="build", arch=arch, diagnostics=[warning])

    reports = drawn(result(build("sm_80"), build("sm_90")))
    assert counted(reports, "unused on") == counted(reports, "sm_80, sm_90") == [1, 1, 1]


def test_an_error_in_a_shared_header_is_told_once_beside_each_files_own(drawn):
    def build(name):
        errors = [{"severity": "error", "text": text} for text in ("bad header", f"typo in {name}")]
        return job(name, "build_error", kind="build", arch="sm_90", diagnostics=errors)

    reports = drawn(result(build("a.cu"), build("b.cu")))
    for text in ("bad header", "typo in a.cu", "typo in b.cu"):
        assert counted(reports, text) == [1, 1, 1]


@pytest.mark.parametrize(("kind", "name"), [("test", "k.cu"), ("build", "cmake")])
def test_a_link_error_shows_its_cause(drawn, kind, name):
    error = {"severity": "error", "text": "collect2: error: ld returned 1 exit status"}
    output = f"undefined reference to absent\n{error['text']}"
    unlinked = job(name, "build_error", kind=kind, arch="sm_90", output=output, diagnostics=[error])
    assert counted(drawn(result(unlinked)), "undefined reference to absent") == [1, 1, 1]


def test_verbose_shows_the_output_of_a_skip_that_fails_the_run(drawn):
    run = result(job("k.cu", "skipped", message="it needs cuBLAS", output="cublas.h: No such file"))
    assert ["cublas.h" in drawn(run, verbose)[0] for verbose in (False, True)] == [False, True]


@pytest.mark.parametrize("kind", ["test", "run", "toy"])
@pytest.mark.parametrize("status", ["skipped", "error", "fail"])
def test_jobs_that_say_the_same_are_told_once(drawn, kind, status):
    alike = [job(f"j{n}", status, kind=kind, message="no driver", log=f"/{n}") for n in range(28)]
    reports = drawn(result(job("ok"), job("odd", status, kind=kind, message="no disk"), *alike))
    assert counted(reports, "no driver") == counted(reports, "no disk") == [1, 1, 1]


def test_tests_that_fail_alike_are_told_once_and_hide_no_other(drawn):
    run = result(failing_suite("t", [*["no libcuda"] * 16, "1 != 2", "", ""]))
    reports = drawn(run)
    assert counted(reports, "t_0, t_1, t_2 and 13 more: no libcuda") == [1, 1, 1]
    assert counted(reports, "t_15") == [0, 0, 1]  # the page has each test in a fold
    for text in ("t_16: 1 != 2", "t_17", "t_18"):
        assert counted(reports, text) == [1, 1, 1]
    assert "t_16: 1 != 2" in [each.text for each in annotations.errors(run)]


def test_jobs_whose_tests_fail_alike_are_told_once(drawn):
    jobs = [failing_suite(f"s{n}", ["no libcuda"], output=f"took {n} s") for n in range(16)]
    reports = drawn(result(*jobs, failing_suite("odd", ["no libcuda", "1 != 2"])))
    assert counted(reports, "s0_0, s1_0, s2_0 and 13 more: no libcuda") == [1, 1, 1]
    assert counted(reports, "odd_1: 1 != 2") == [1, 1, 1]


def test_skipped_tests_are_grouped_by_their_reason(drawn):
    suite = job("unit", kind="run", tests={"passed": 1, "failed": 0, "skipped": 29})
    suite.cases = [
        Case("", "fine", "passed"),
        Case("", "odd", "skipped", message="\x1b]0;title\x07too slow"),
        *(Case("", f"t{n}", "skipped", message="needs sm_90") for n in range(28)),
    ]
    reports = drawn(result(suite))
    for text in ("needs sm_90", "t0, t1 and 26 more", "too slow"):
        assert counted(reports, text) == [1, 1, 1]
    assert (counted(reports, "t27"), counted(reports, "\x1b")) == ([0, 0, 1], [0, 0, 0])


def test_the_terminal_counts_what_only_verbose_shows(drawn):
    kernels = [{"kernel": f"k{n}", "spill_bytes": 8 * (n == 7)} for n in range(120)]
    warnings = [{"severity": "warning", "text": f"unused w{n}"} for n in range(25)]
    run = result(job("k.cu", kind="build", arch="sm_90", resources=kernels, diagnostics=warnings))
    brief, whole = (drawn(run, verbose)[0] for verbose in (False, True))
    assert (re.findall(r"k\d+", brief), len(re.findall(r"k\d+", whole))) == (["k7"], 120)
    assert (brief.count("unused"), whole.count("unused")) == (20, 25)
    assert re.findall(r"(\d+) more; -v", brief + whole) == ["119", "5"]


def test_of_many_kernels_the_largest_are_shown_and_long_names_come_after_the_figures(drawn):
    long = "detail::" * 10
    kernels = [{"kernel": f"{long}k{n}", "registers": n, "spill_bytes": 0} for n in range(120)]
    brief = drawn(result(job("k.cu", kind="build", arch="sm_90", resources=kernels)))[0]
    shown = re.findall(rf"(?m)^k.cu +sm_90 +(\d+) .*{long}k\1$", brief)
    assert shown == [str(n) for n in range(100, 120)]


def flakes(text):
    """The message of each <flakyFailure>, which must be as Surefire's schema has it."""
    root, found = ElementTree.fromstring(text), {}
    assert (root.get("failures"), root.get("errors")) == ("0", "0")
    for case in root.iter("testcase"):
        for flake in case.findall("flakyFailure"):
            assert (set(flake.keys()), flake[0].tag) == ({"message", "type"}, "stackTrace")
            found[case.get("name")] = flake.get("message")
    return found


def test_a_flake_in_surefires_form_keeps_its_mark_and_loses_its_secret():
    reader = JunitReader(lambda text: text.replace("s3cret", "***"))
    reader.feed(
        b'<testsuite><testcase name="a"><flakyError message="s3cret &lt; 1"/></testcase>'
        b'<testcase name="b"/><testcase name="b"/></testsuite>'
    )
    run = result(job("unit", kind="run", cases=reader.finish()))
    assert flakes(junit.render(run)) == {"a": "*** < 1"}


def test_the_test_that_made_a_job_flaky_is_marked_and_its_error_is_shown(project):
    project.write(
        {
            "1.xml": '<testsuite><testcase name="a"><failure message="a glitch"/></testcase>'
            '<testcase name="b"/></testsuite>'
        }
    )
    project.write({"2.xml": '<testsuite><testcase name="a"/><testcase name="b"/></testsuite>'})
    project.suites({"run": "cat $GPUCI_ATTEMPT.xml > r.xml", "junit": "r.xml", "retries": 1})
    logs = project.base / "logs"
    outcome = project.run_suites("--junit", "run.xml", "--markdown", "r.md", "--log-dir", logs)
    assert project.run("report", logs, "--junit", "merged.xml").code == 0
    for name in ("run.xml", "merged.xml"):
        text = (project.path / name).read_text()
        assert (flakes(text), text.count("<testcase")) == ({"a": "a glitch"}, 2)
    assert counted([outcome.stdout, (project.path / "r.md").read_text()], "a: a glitch") == [1, 1]


def test_jobs_that_fail_alike_say_that_the_count_is_each_jobs(project):
    case = '<testcase name="$GPUCI_ITEM"><failure message="no"/></testcase>'
    run = f"cat > $GPUCI_OUTPUT/r.xml <<X\n<testsuite>{case}</testsuite>\nX\nfalse"
    project.suites({"items_from": "echo a; echo b", "run": run, "junit": "$GPUCI_OUTPUT/r.xml"})
    assert "in each of these 2 jobs, 1 of 1 tests failed" in project.run_suites().stdout


def test_a_real_runs_flakes_and_skips_survive_a_merge(project):
    tests = """
        import pytest
        tries = []
        @pytest.mark.flaky(reruns=1)
        def test_at_last():
            tries.append(1)
            assert len(tries) == 2
        def test_steady(): pass
        def test_off(): pytest.skip("needs sm_90")
    """
    project.write({"test_it.py": tests})
    command = f"{sys.executable} -m pytest -p pytest_rerunfailures --junitxml=r.xml"
    run = f"test $GPUCI_ATTEMPT = 2 && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {command}"
    project.suites({"run": run, "junit": "r.xml", "retries": 1})
    logs = project.base / "logs"
    assert project.run_suites("--junit", "run.xml", "--log-dir", logs).code == 0
    assert project.run("report", logs, "--junit", "merged.xml").code == 0
    for name in ("run.xml", "merged.xml"):
        found = flakes((project.path / name).read_text())
        assert (set(found), found["s0"][:22]) == ({"test_at_last", "s0"}, "it passed on attempt 2")
    project.run("report", logs, "--html", "r.html")
    assert "needs sm_90" in (project.path / "r.html").read_text()
