"""One JUnit file for a whole run, with a <testsuite> for each job."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from gpuci.reports import findings, formatting
from gpuci.reports.document import Role, Row, Table, plain
from gpuci.reports.sections import sections_of
from gpuci.results.model import Case, JobResult, RunResult, Status
from gpuci.util.text import printable

_NOT_THE_CODE = (Status.ERROR, Status.CANCELLED)
_NOT_XML = re.compile("[\ufffe\uffff]")
_TAGS = {"passed": "", "skipped": "skipped", "failed": "failure"}


def render(result: RunResult) -> str:
    suites, totals, figures = [], Counter[str](), _figures(result)
    for job in result.jobs:
        cases = [(_TAGS[case.outcome], case, "") for case in _with_flakes(job)]
        remarks = "\n".join([*_remarks(job), *figures[job.id]])
        remarks = remarks and f"<system-out>{escape(remarks)}</system-out>"
        if _needs_its_own_case(job):
            cases.append((*_own_case(job), remarks))
            remarks = ""
        tags = Counter(tag for tag, _, _ in cases)
        totals += tags
        seconds = (job.run_seconds or 0) + (job.compile_seconds or 0)
        start = _tag("testsuite", name=job.id, **_counts(tags), time=f"{seconds:.3f}")
        body = "".join(_case(*each) for each in cases) + (remarks and f"  {remarks}\n")
        suites.append(f" {start}>\n{body} </testsuite>\n")
    for error in result.errors or ():
        totals["error"] += 1
        start = _tag("testsuite", name="gpuci", **_counts(Counter(error=1)))
        body = _case("error", Case("gpuci", "the run", "failed", message=error))
        suites.append(f" {start}>\n{body} </testsuite>\n")
    start = _tag("testsuites", name="gpuci", **_counts(totals))
    text = f'<?xml version="1.0" encoding="utf-8"?>\n{start}>\n{"".join(suites)}</testsuites>\n'
    return _NOT_XML.sub("\ufffd", printable(text))


def _with_flakes(job: JobResult) -> list[Case]:
    """Marks the tests that passed only when the whole job was run again."""
    why = {test.name: test.message or job.message for test in job.flaky_tests or ()}
    return [
        case._replace(flake=why[case.full_name]) if why and case.full_name in why else case
        for case in job.cases
    ]


def _needs_its_own_case(job: JobResult) -> bool:
    """A job that failed or was flaky must show as such, even if none of its tests does."""
    if job.status == Status.FLAKY:
        passed = {case.full_name for case in job.cases if case.outcome == "passed"}
        return passed.isdisjoint(test.name for test in job.flaky_tests or ())
    is_explained = job.status == Status.FAIL and job.tests and job.tests.failed
    has_finding = any(each.fails for each in job.findings or ())
    return not job.cases or (job.status.is_failure and (has_finding or not is_explained))


def _own_case(job: JobResult) -> tuple[str, Case]:
    """The case that stands for the whole job, and the tag that marks its outcome."""
    failure = "error" if job.status in _NOT_THE_CODE else "failure"
    tag = failure if job.status.is_failure else "skipped" if job.status == Status.SKIPPED else ""
    where = f"{job.target}.{job.arch}" if job.kind == "build" else job.target
    seconds = job.run_seconds or job.compile_seconds or 0
    failing = [findings.detail(job, x) for x in job.findings or () if x.fails and tag == failure]
    text = "\n\n".join(filter(None, [*(each.text for each in failing), job.output]))
    flake = job.message or "it passed on a retry" if job.status == Status.FLAKY else ""
    case = Case(where, job.name, "passed", seconds, job.message, text, flake=flake)
    if failing and failing[0].file:
        case = case._replace(file=failing[0].file, line=failing[0].line or 0)
    return tag, case


def _remarks(job: JobResult) -> Iterator[str]:
    """What the job says outside its <failure> or <skipped>."""
    if job.status.is_pass and job.message:
        yield job.message
    yield from job.notes
    for each in job.findings or ():
        if not (each.fails and job.status.is_failure):
            yield findings.detail(job, each).text
    if job.base:
        yield ": ".join(filter(None, ("Against the base", job.base.state, job.base.message)))
    for timing in formatting.timings_of(job):
        yield _line(timing.name, formatting.timing_cells(timing))


def _figures(result: RunResult) -> dict[str, list[str]]:
    """For each job, the rows that the report's tables have about that job alone."""
    lines = defaultdict[str, list[str]](list)
    for section in sections_of(result, Role.DETAIL):
        for table in section.tables if section.role != Role.JOBS else ():
            title = table.title or ". ".join([section.title, *map(plain, section.notes)])
            rows = defaultdict(list)
            for row, is_child in table.flattened(with_extras=True):
                if len(row.jobs) == 1:
                    rows[row.jobs[0].id].append("  " * (1 + is_child) + _row(table, row))
            for job, own in rows.items():
                lines[job] += [title, *own]
    return lines


def _row(table: Table, row: Row) -> str:
    texts = {name: plain(row.values.get(name, "")) for name in table.headings}
    figures = {name: texts.pop(name) for name in table.figures}
    remark = "; ".join(texts.pop(name) for name in table.remarks)
    return _line(" ".join(texts.values()), figures) + (remark and f" ({remark})")


def _line(label: str, figures: dict[str, str]) -> str:
    return f"{label}: " + ", ".join(f"{name.lower()} {text}" for name, text in figures.items())


def _case(tag: str, case: Case, output: str = "") -> str:
    place, time = {"file": case.file, "line": case.line or ""}, f"{case.seconds:.3f}"
    start = _tag("testcase", classname=case.group, name=case.name, time=time, **place)
    inside = f"{_tag(tag, message=case.message)}>{escape(case.text)}</{tag}>" if tag else ""
    if case.flake and not tag:
        # Surefire's schema requires the type and the stack trace. Other readers see a pass.
        trace = f"<stackTrace>{escape(case.flake)}</stackTrace>"
        inside = f"{_tag('flakyFailure', message=case.flake, type='flaky')}>{trace}</flakyFailure>"
    return f"  {start}>{inside}{output}</testcase>\n" if inside or output else f"  {start}/>\n"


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
