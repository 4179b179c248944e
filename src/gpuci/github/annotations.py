"""Chooses the few annotations that GitHub shows for a step."""

import re
from collections.abc import Hashable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from gpuci.reports import counts, findings, problems
from gpuci.reports.problems import Problem
from gpuci.results.model import Finding, JobResult, RunResult, Status

# GitHub's limit, for errors and warnings each.
_MOST = 10


class Annotation(NamedTuple):
    text: str
    title: str = "gpuci"
    file: str | None = None
    line: int | None = None


def errors(result: RunResult) -> list[Annotation]:
    """Every failure gets one before any gets a second."""
    told = set[Hashable]()
    rounds = zip_longest(*(list(_of_failure(each, told)) for each in problems.failures(result)))
    every = [*map(_of_error, result.errors or ()), *filter(None, chain.from_iterable(rounds))]
    if len(every) <= _MOST:
        failing = [each for each in findings.distinct(result) if each.is_failure]
        return [*every, *filter(None, map(_of_other_side, failing))][:_MOST]
    return [*every[: _MOST - 1], Annotation(f"The report has {len(every) - _MOST + 1:,} more.")]


def warnings(result: RunResult) -> list[Annotation]:
    """They leave room for one about the comment."""
    flaky = (
        Annotation(job.message, f"flaky: {job.name} on {job.target}")
        for job in result.jobs
        if job.status == Status.FLAKY
    )
    # Each architecture's compiler says the same of a line.
    of_compilers = {
        (each.file, each.line): Annotation(each.text, job.name, each.file, each.line)
        for job in result.jobs
        for each in problems.diagnostics(job, "warning")
        if each.file
    }
    ours = map(Annotation, problems.warnings(result))
    found = [each for each in findings.distinct(result) if each.warns]
    of_findings = (_of_finding(each.job, each.finding) for each in found)
    of_counts: dict[Hashable, Annotation] = {}
    for job, line, text in counts.rises(result):
        place = _place(job, line.file, line.line)
        of_counts.setdefault(place, Annotation(text, f"memory counts: {job.name}", *place))
    other_sides = filter(None, map(_of_other_side, found))
    every = chain(ours, flaky, of_findings, of_counts.values(), of_compilers.values(), other_sides)
    return list(islice(every, _MOST - 1))


def _of_error(text: str) -> Annotation:
    """One about the config starts with its place."""
    place = re.match(r"([^\s:]+\.ya?ml):(\d{1,9}): ", text)
    return Annotation(text, file=place[1], line=int(place[2])) if place else Annotation(text)


def _of_finding(job: JobResult, finding: Finding) -> Annotation:
    place = _place(job, finding.file, finding.line)
    return Annotation(findings.as_text(finding), f"{finding.kind}: {job.name}", *place)


def _of_other_side(shared: findings.Shared) -> Annotation | None:
    """Either line of a race may be the one that the change touched."""
    job, finding, other = shared.job, shared.finding, shared.finding.other
    if finding.kind != "race" or not other or other.where == finding.where:
        return None
    file = job.source_path(other.file)
    return _of_finding(job, finding)._replace(file=file, line=other.line) if file else None


def _place(job: JobResult, file: str | None, line: int | None) -> tuple[str | None, int | None]:
    """The job's own file stands in for one that is not in the repository."""
    path = job.source_path(file)
    return (path, line) if path else (job.source_path(job.file), None)


def _of_failure(problem: Problem, told: set[Hashable]) -> Iterator[Annotation]:
    """`told` holds the findings that have their annotation."""
    title = f"{problem.job.status.replace('_', ' ')}: {problem.title}"
    details = [each for each in problem.details if not each.is_echo]
    for detail in details:
        if not detail.finding:
            text = f"{detail.text}\n\n{detail.more[-3000:]}".strip()
            place = (detail.file, detail.line) if detail.file else (problem.source, None)
            yield Annotation(text, title, *place)
        elif (key := findings.identity(problem.job, detail.finding)) not in told:
            told.add(key)
            yield _of_finding(problem.job, detail.finding)
    only_findings = all(each.finding for each in details)
    if not details or (only_findings and not findings.is_the_reason(problem.job)):
        text = f"{problem.message}\n\n{problem.job.output}".strip()
        files = dict.fromkeys(Problem([job]).source for job in problem.jobs)
        yield from (Annotation(text, title, file) for file in files)
