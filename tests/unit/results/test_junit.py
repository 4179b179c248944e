"""The JUnit reader on odd and damaged input, and the masking of secrets."""

import xml.etree.ElementTree as ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuci.jobs.masking.masker import MaskedStream
from gpuci.jobs.secrets import Secrets
from gpuci.reports.junit import render
from gpuci.results.model import Case, JobResult, RunResult
from gpuci.results.readers.junit import JunitReader
from gpuci.suites.outputs import FileNews, SuiteOutputs

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="s" tests="3" failures="1" time="">
<testcase classname="c" name="größe" time="nan">
<system-out>\x1b[0m &#27; &#x1B;</system-out></testcase>
<testcase classname="c" name="bad" line="7">
<failure message="a &lt; b"><![CDATA[why]]></failure></testcase>
<testcase classname="c" name="off" status="notrun" result="suppressed"/>
</testsuite></testsuites>""".encode()
PASS = '<testcase name="a"/>'


def read(data, size=1 << 20):
    reader = JunitReader()
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])
    return reader.finish(), reader.problem


@given(st.integers(1, 40))
def test_the_size_of_the_pieces_does_not_matter(size):
    assert read(REPORT, size) == (
        [
            Case("c", "größe", "passed"),
            Case("c", "bad", "failed", message="a < b", text="why", line=7),
            Case("c", "off", "skipped"),
        ],
        None,
    )


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + REPORT,
        b"\n\n" + REPORT.replace(b"\n", b"\r\n"),
        REPORT.decode().replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        REPORT.decode().replace("UTF-8", "UTF-16").replace("&#", "").encode("utf-16"),
    ],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(REPORT)


@given(st.integers(0, len(REPORT) - 1))
def test_a_report_cut_anywhere_has_a_problem(length):
    assert read(REPORT[:length])[1] in ("is cut off", "is empty")


PIECES = st.sampled_from(
    [b"<testcase>", b"</testsuite>", b"<skipped/>", b"&", b"\xff", b'"']
) | st.binary(max_size=6)


@given(st.lists(st.tuples(st.integers(0, len(REPORT)), st.integers(0, 30), PIECES), max_size=4))
def test_damage_never_raises(edits):
    data = REPORT
    for start, length, piece in edits:
        data = data[:start] + piece + data[start + length :]
    cases, _ = read(data, 50)
    assert {case.outcome for case in cases} <= {"passed", "failed", "skipped"}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('<?xml version="1.0" encoding="klingon"?><a/>', "not readable"),
        ('<?xml version="1.0" encoding="shift_jis"?><a/>', "not readable"),
        ('<!DOCTYPE a [<!ENTITY e "e">]><a>&e;</a>', "declares entities"),
        ('<testsuite errors="1"><testcase name="a"/></testsuite>', "outside any test"),
        ('<testsuite><error/><testcase name="a"/></testsuite>', "outside any test"),
        ("Segmentation fault", "not valid XML"),
        ('<test-run result="Failed"><test-case result="Failed"/></test-run>', "but <test-run>"),
        (f'<testsuite tests="5">{PASS}</testsuite>', "counts 5 tests in a suite that holds 1"),
        (f'<testsuites tests="2"><testsuite tests="1">{PASS}</testsuite></testsuites>', "2 tests"),
        (f'<testsuites><testsuite tests="1"/><testsuite>{PASS * 2}</testsuite></testsuites>', "0"),
        (f'<testsuite tests="3" skipped="1">{PASS}</testsuite>', "counts 3 tests"),
        (f'<testsuite tests="1" skipped="1">{PASS}</testsuite>', "counts 1 skipped"),
        (f'<testsuite failures="1,000">{PASS}</testsuite>', "outside any test"),
        (f'<testsuite failed="1">{PASS}</testsuite>', "outside any test"),
        ('<testsuite><testcase name="a" failed="true"/></testsuite>', "outside any test"),
        (f'<j:testsuite xmlns:j="urn:x"><j:error/>{PASS}</j:testsuite>', "outside any test"),
        (f'<testsuite tests="ten">{PASS}</testsuite>', "not a number"),
        (f'<testsuite tests="1,000">{PASS}</testsuite>', "counts 1,000 tests"),
        (f'<testsuite status="Aborted">{PASS}</testsuite>', "outside any test"),
        (f'<testsuite>{PASS}<test-case result="Failed"/></testsuite>', "outside any test"),
        ('<testsuite><testcase name="a" failures="1"/></testsuite>', "outside any test"),
        (f'<testsuite name="pytest" failures="1">{PASS}</testsuite>', "outside any test"),
        (f'<testsuites tests="1" name="AllTests">{PASS}</testsuites>', "no test ran"),
    ],
)
def test_what_cannot_count_as_a_pass(text, problem):
    assert problem in read(text.encode())[1]


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ('status="error">', "failed"),
        ('status="FAILED">', "failed"),
        ('status="run" result="Timed out">', "failed"),
        ('status="notrun" result="cancelled">', "failed"),
        ('result="never heard of"><skipped/>', "failed"),
        ("><internalError/>", "failed"),
        ("><Failure/>", "failed"),
        ('xmlns:j="urn:x"><j:failure/>', "failed"),
        ("><timeout/>", "failed"),
        ("><skip/>", "skipped"),
        ('failed="false"><properties><timeout>9</timeout><skip>no</skip></properties>', "passed"),
        ("><rerunFailure/>", "failed"),
        ("><skipped/><failure/>", "failed"),
        (f"><failure/>{PASS}", "failed"),
        ('status="Not Run">', "skipped"),
        ('><skipped message="TEST_CASE tagged with !mayfail"/><failure/>', "skipped"),
        ('status="PASSED" result="">', "passed"),
        ('status="run" result="completed">', "passed"),
        ("><flakyFailure><system-out>x</system-out></flakyFailure>", "passed"),
    ],
)
def test_a_test_passes_only_if_nothing_says_otherwise(case, outcome):
    cases, problem = read(f'<testsuite><testcase name="b" {case}</testcase></testsuite>'.encode())
    assert (cases[0].outcome, problem) == (outcome, None)


@pytest.mark.parametrize(
    ("header", "cases"),
    [
        pytest.param('name="c" tests="6" hostname="tbd"', PASS, id="Catch2 counts assertions"),
        pytest.param('name="d" tests="6" doctest_version="2.5.2"', PASS, id="so does doctest"),
        pytest.param('tests="6" hostname="localhost" package="" id="0"', PASS, id="Bazel's Java"),
        pytest.param(
            'tests="2" failures="1"',
            '<testcase name="a"><flakyFailure/></testcase>',
            id="Surefire counts attempts",
        ),
        pytest.param('tests="1"', f'<testsuite tests="2">{PASS * 2}</testsuite>', id="Node nests"),
        pytest.param('tests="undefined" failed="0"', PASS, id="Cavy gives no count"),
        pytest.param('tests="6" skipped="5"', PASS, id="skips are left out"),
        pytest.param('tests="2" disabled="1"', PASS, id="so are disabled tests"),
        pytest.param('tests="1" disabled="1"', PASS, id="--gtest_also_run_disabled_tests"),
    ],
)
def test_counts_that_differ_for_a_good_reason(header, cases):
    report = f"<testsuite {header}>{cases}</testsuite>"
    flake = "it passed when it was run again" if "flaky" in cases else ""
    assert read(report.encode()) == ([Case("", "a", "passed", flake=flake)], None)


@given(st.text(), st.sampled_from(["pass", "fail", "timeout", "error"]))
def test_the_merged_report_is_valid_and_shows_every_failure(text, status):
    job = JobResult(id=text, name=text, target="t", status=status, message=text)
    job.cases = [Case(text, text, "skipped", message=text, text=text)]
    merged = render(RunResult(gpuci="", started="", targets=[], jobs=[job]))
    root = ElementTree.fromstring(merged.encode())
    assert int(root.get("failures")) + int(root.get("errors")) == (status != "pass")


@given(st.text("ab&", min_size=1, max_size=5), st.lists(st.text("ab& ", max_size=6), max_size=8))
def test_a_secret_is_masked_the_same_however_it_is_split(secret, chunks):
    secrets = Secrets(["A", "B"], {"A": secret, "B": "abba"})
    stream = MaskedStream(secrets)
    shown = b"".join(stream.feed(chunk.encode()) for chunk in chunks) + stream.feed(b"", True)
    assert shown.decode() == secrets.mask("".join(chunks))
    assert secret not in shown.decode()


def test_a_secret_is_masked_line_by_line_and_when_escaped():
    secrets = Secrets(["KEY"], {"KEY": '{\n"key": "a/b&c"\n}\n'})
    text = '"key": "a/b&c" &quot;key&quot;: &quot;a/b&amp;c&quot; \\"key\\": \\"a/b&c\\" {}'
    assert secrets.mask(text) == "*** *** *** {}"


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", ""])
def test_a_target_cannot_send_a_file_out_of_its_folder(tmp_path, name):
    with pytest.raises(ValueError, match="not asked for"):
        SuiteOutputs(tmp_path, Secrets()).hear(FileNews(event="begin", kind="artifacts", name=name))
