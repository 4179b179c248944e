"""Chooses the few annotations that GitHub shows for a step."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from gpuci.reports import problems
from gpuci.reports.problems import Problem
from gpuci.results.model import RunResult, Status

# GitHub's limit, for errors and warnings each.
_MOST = 10


class Annotation(NamedTuple):
    text: str
    title: str = "gpuci"
    file: str | None = None
    line: int | None = None


def errors(result: RunResult) -> list[Annotation]:
    """Every failure gets one before any gets a second."""
    rounds = zip_longest(*map(_of_failure, problems.failures(result)))
    every = [*map(_of_error, result.errors or ()), *filter(None, chain.from_iterable(rounds))]
    if len(every) <= _MOST:
        return every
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
    return list(islice(chain(ours, flaky, of_compilers.values()), _MOST - 1))


def _of_error(text: str) -> Annotation:
    """One about the config starts with its place."""
    place = re.match(r"([^\s:]+\.ya?ml):(\d{1,9}): ", text)
    return Annotation(text, file=place[1], line=int(place[2])) if place else Annotation(text)


def _of_failure(problem: Problem) -> Iterator[Annotation]:
    title = f"{problem.job.status.replace('_', ' ')}: {problem.title}"
    for detail in problem.details:
        text = f"{detail.text}\n\n{detail.more[-3000:]}".strip()
        place = (detail.file, detail.line) if detail.file else (problem.source, None)
        yield Annotation(text, title, *place)
    if not problem.details:
        text = f"{problem.message}\n\n{problem.job.output}".strip()
        files = dict.fromkeys(Problem([job]).source for job in problem.jobs)
        yield from (Annotation(text, title, file) for file in files)
