"""One JUnit file for a whole run, with a <testsuite> for each job."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from gpuci.reports import counts, findings
from gpuci.results.model import Case, JobResult, RunResult, Status
from gpuci.util.text import printable

_NOT_THE_CODE = (Status.ERROR, Status.CANCELLED)
_NOT_XML = re.compile("[\ufffe\uffff]")


def render(result: RunResult) -> str:
    suites, totals = [], Counter[str]()
    for job in result.jobs:
        cases = list(_cases(job))
        tags = Counter(tag for tag, _ in cases)
        totals += tags
        seconds = (job.run_seconds or 0) + (job.compile_seconds or 0)
        start = _tag("testsuite", name=job.id, **_counts(tags), time=f"{seconds:.3f}")
        remarks = _remarks(job)
        body = "".join(_case(tag, case, remarks) for tag, case in cases)
        suites.append(f" {start}>\n{body} </testsuite>\n")
    for error in result.errors or ():
        totals["error"] += 1
        start = _tag("testsuite", name="gpuci", **_counts(Counter(error=1)))
        body = _case("error", Case("gpuci", "the run", "failed", message=error))
        suites.append(f" {start}>\n{body} </testsuite>\n")
    start = _tag("testsuites", name="gpuci", **_counts(totals))
    text = f'<?xml version="1.0" encoding="utf-8"?>\n{start}>\n{"".join(suites)}</testsuites>\n'
    return _NOT_XML.sub("\ufffd", printable(text))


def _cases(job: JobResult) -> Iterator[tuple[str, Case]]:
    """Each with the tag that marks its outcome. A failed job always shows as a failure."""
    tags = {"passed": "", "skipped": "skipped", "failed": "failure"}
    yield from ((tags[case.outcome], case) for case in job.cases)
    explained = job.status == Status.FAIL and job.tests and job.tests.failed
    if job.cases and (explained or not job.status.is_failure):
        return
    failure = "error" if job.status in _NOT_THE_CODE else "failure"
    tag = failure if job.status.is_failure else "skipped" if job.status == Status.SKIPPED else ""
    where = f"{job.target}.{job.arch}" if job.id.startswith("build:") else job.target
    seconds = job.run_seconds or job.compile_seconds or 0
    failing = [each for each in job.findings or () if each.fails and job.status.is_failure]
    text = "\n\n".join(filter(None, [*map(findings.as_text, failing), job.output]))
    case = Case(where, job.name, "passed", seconds, job.message, text)
    if failing and (file := job.source_path(failing[0].file)):
        case = case._replace(file=file, line=failing[0].line or 0)
    yield tag, case


def _remarks(job: JobResult) -> str:
    """The findings that did not fail it, and its counts."""
    lines = [
        findings.as_text(each)
        for each in findings.gravest_first(job)
        if not (each.fails and job.status.is_failure)
    ]
    lines += [f"{counts.TITLE}. {counts.MEANING}"] if job.counts else []
    for row in counts.rows(job):
        figures = ", ".join(f"{name.lower()} {cell}" for name, cell in row.cells.items())
        why = f" ({row.left_out})" if row.left_out else ""
        lines.append(f"{'  ' if row.line else ''}{row.label}: {figures}{why}")
    return "\n".join(lines)


def _case(tag: str, case: Case, remarks: str = "") -> str:
    place = {"file": case.file, "line": case.line or ""}
    start = _tag(
        "testcase", classname=case.group, name=case.name, time=f"{case.seconds:.3f}", **place
    )
    inside = f"{_tag(tag, message=case.message)}>{escape(case.text)}</{tag}>" if tag else ""
    inside += f"<system-out>{escape(remarks)}</system-out>" if remarks else ""
    return f"  {start}>{inside}</testcase>\n" if inside else f"  {start}/>\n"


def _counts(tags: Counter[str]) -> dict[str, int]:
    return {
        "tests": tags.total(),
        "failures": tags["failure"],
        "errors": tags["error"],
        "skipped": tags["skipped"],
    }


def _tag(tag: str, /, **attributes: object) -> str:
    pairs = (f" {key}={quoteattr(str(value))}" for key, value in attributes.items() if value != "")
    return f"<{tag}{''.join(pairs)}"
