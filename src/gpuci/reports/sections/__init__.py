"""Turns a result into the sections that the terminal, Markdown and HTML reports draw."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gpuci.reports.document import Role, Section
from gpuci.reports.sections import (
    builds,
    comparison,
    counts,
    findings,
    kernels,
    metrics,
    notices,
    other_jobs,
    problems,
    resources,
    suites,
    targets,
)
from gpuci.results.model import RunResult

# Sections that have the same role appear in this order.
SECTIONS: list[Callable[[RunResult], Iterable[Section]]] = [
    notices.sections,
    problems.sections,
    builds.sections,
    kernels.sections,
    suites.sections,
    metrics.sections,
    resources.sections,
    targets.sections,
    findings.sections,
    comparison.sections,
    counts.sections,
]


def sections_of(result: RunResult) -> list[Section]:
    every = [section for make in SECTIONS for section in make(result)]
    tables = (table for each in every if each.role == Role.JOBS for table in each.tables)
    listed = {job.id for table in tables for row in table.rows for job in row.jobs}
    every.append(other_jobs.section([job for job in result.jobs if job.id not in listed]))
    every = [replace(each, tables=[t for t in each.tables if t.rows]) for each in every]
    return [each for each in every if each.tables or each.problems or each.headline]
