"""One web page that needs nothing else. Its template, style and script are in page/."""

import base64
import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gpuci import archs
from gpuci.reports import change_plots, changes, counts, findings, formatting, plots, problems
from gpuci.results.model import AFTER_FAILURE, JobResult, Resources, RunResult

_PAGE = Path(__file__).with_name("page")
_LOG_BYTES = 64 << 10
_ALL_LOGS_BYTES = 8 << 20


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[str]
    # Each row's name, and its job in each column that has one.
    rows: dict[str, dict[str, JobResult]]


def render(result: RunResult) -> str:
    failures, remarks = problems.failures(result), problems.remarks(result)
    stories = enumerate([*failures, *remarks], 1)
    script = (_PAGE / "script.js").read_text("utf-8")
    return _template().render(
        result=result,
        formatting=formatting,
        warnings=list(problems.warnings(result)),
        failures=failures,
        remarks=remarks,
        anchors={job.id: f"p{number}" for number, story in stories for job in story.jobs},
        after_failure=AFTER_FAILURE,
        log_bytes=min(_LOG_BYTES, _ALL_LOGS_BYTES // max(len(failures), 1)),
        warned=[
            (problems.Problem(each.jobs), each)
            for each in findings.distinct(result)
            if not each.is_failure
        ],
        counted=[row for job in result.jobs for row in counts.rows(job)],
        grids=list(_grids(result)),
        resources=_resources(result),
        timings=list(plots.timings(result)),
        changes=changes,
        compared=(compared := changes.compared(result)),
        shifts=change_plots.shifts(compared),
        trends=list(change_plots.lines(result.trends or ())),
        metrics=[
            (job, each)
            for job in result.jobs
            for each in job.benchmarks
            if job.kind == "run" and not each.verdict
        ],
        timelines=list(plots.timelines(result)),
        gpus={target.name: formatting.hardware(target) for target in result.targets},
        style=(_PAGE / "style.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"counts": counts, "findings": findings}
    environment.filters["percent"] = lambda value: f"{min(max(value, 0), 100):.2f}%"
    return environment.get_template("report.html.jinja")


def _grids(result: RunResult) -> Iterator[Grid]:
    for kind, title in formatting.KINDS.items():
        if jobs := [job for job in result.jobs if job.kind == kind]:
            rows = (
                formatting.by_name_and_arch(jobs) if kind == "build" else _by_name_and_target(jobs)
            )
            columns = list(dict.fromkeys(column for row in rows.values() for column in row))
            yield Grid(
                title, sorted(columns, key=archs.order) if kind == "build" else columns, rows
            )


def _by_name_and_target(jobs: list[JobResult]) -> dict[str, dict[str, JobResult]]:
    rows = defaultdict[str, dict[str, JobResult]](dict)
    for job in jobs:
        rows[job.name][job.target] = job
    return rows


def _resources(result: RunResult) -> list[list[tuple[JobResult, Resources]]]:
    """Each kernel's figures on every architecture. Those that spill come first."""
    kernels = defaultdict(list)
    for job in sorted(result.jobs, key=lambda job: archs.order(job.arch or "")):
        for each in job.resources or ():
            kernels[job.name, each.kernel].append((job, each))
    in_order = (kernels[key] for key in sorted(kernels))
    return sorted(in_order, key=lambda rows: not any(each.spill_bytes for _, each in rows))
