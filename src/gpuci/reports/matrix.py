"""The report of `gpuci build`: the grid, the verdict, the resources, then each problem once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from gpuci import archs
from gpuci.reports.against_base import print_comparison
from gpuci.reports.console import STATUS_STYLES, make_console
from gpuci.reports.formatting import RESOURCE_FIGURES, resource_cells
from gpuci.reports.kernels import print_verdict
from gpuci.reports.table import Row, print_table
from gpuci.results.model import JobResult, RunResult, Status

_MOST_KERNEL_ROWS = 100
_MOST_WARNINGS = 20
_MOST_PLACES = 8
_ANY_ARCH = "<arch>"


class _Remark(NamedTuple):
    heading: str
    text: str
    # The end of the output, where nothing in it looked like a diagnostic.
    output: str = ""


def print_report(result: RunResult, verbose: bool) -> None:
    console = make_console()
    several_targets = len(result.targets) > 1
    labels = {
        job.id: f"{job.name} on {job.target}" if several_targets else job.name
        for job in result.jobs
    }
    _print_grid(console, result.jobs, labels)
    console.print()
    print_verdict(console, result)
    print_comparison(console, result, verbose)
    if verbose or not result.base:
        _print_resources(console, result.jobs, labels, verbose)
    _print_remarks(console, result.jobs, labels, verbose)


def _print_grid(console: Console, jobs: Sequence[JobResult], labels: dict[str, str]) -> None:
    columns = sorted({job.arch for job in jobs if job.arch}, key=archs.order) or ["Status"]
    rows: dict[str, dict[str, str | Text]] = {}
    for job in jobs:
        row = rows.setdefault(
            labels[job.id], {"File": labels[job.id], **dict.fromkeys(columns, "-")}
        )
        for column in [job.arch] if job.arch else columns:
            row[column] = Text(job.status, STATUS_STYLES[job.status]).append(
                " (no kernel)" if job.checked is False else ""
            )
    print_table(console, ["File", *columns], list(rows.values()))


def _print_resources(
    console: Console, jobs: Sequence[JobResult], labels: dict[str, str], verbose: bool
) -> None:
    every = [(job, kernel) for job in jobs for kernel in job.resources or ()]
    shown = every
    if len(every) > _MOST_KERNEL_ROWS and not verbose:
        shown = [pair for pair in every if pair[1].spill_bytes != 0][:_MOST_KERNEL_ROWS]
    rows: list[Row] = [
        {
            "File": labels[job.id],
            "Kernel": kernel.kernel,
            "Arch": job.arch or "",
            **resource_cells(kernel),
            "Spills": Text(
                resource_cells(kernel)["Spills"], "yellow" if kernel.spill_bytes else ""
            ),
        }
        for job, kernel in sorted(shown, key=lambda pair: (labels[pair[0].id], pair[1].kernel))
    ]
    if rows:
        console.print()
        print_table(console, ["File", "Kernel", "Arch", *RESOURCE_FIGURES], rows, RESOURCE_FIGURES)
    if len(shown) < len(every):
        which = "Only those that spill, or may, are shown" if shown else "None spills"
        console.print(f"\n{len(every):,} kernels were compiled. {which}; -v shows them all.")


def _print_remarks(
    console: Console, jobs: Sequence[JobResult], labels: dict[str, str], verbose: bool
) -> None:
    groups: dict[tuple[str, str], list[tuple[JobResult, _Remark]]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: not job.status.is_failure):
        for remark in _remarks(job):
            groups[remark.heading, _for_any_arch(remark.text, job)].append((job, remark))
    warnings = [key for key in groups if key[0] == "warning"]
    hidden = set() if verbose else set(warnings[_MOST_WARNINGS:])
    sections: dict[tuple[str, str], list[list[tuple[JobResult, _Remark]]]] = defaultdict(list)
    for key, members in groups.items():
        if key not in hidden:
            sections[key[0], _places([job for job, _ in members], labels)].append(members)
    for (heading, where), section in sections.items():
        job = section[0][0][0]
        style = STATUS_STYLES[job.status] if heading == job.status else "yellow"
        console.print(Text.assemble("\n", (heading, style), f": {where}"))
        for members in section:
            _print_remark(console, members)
        if heading == job.status and job.status.is_failure and job.output and job.log:
            console.print(Text(f"  Full log: {job.log}", "dim"))
    if hidden:
        console.print(f"\nThere are {len(hidden):,} more warnings; -v shows them.")


def _print_remark(console: Console, members: Sequence[tuple[JobResult, _Remark]]) -> None:
    job, remark = members[0]
    all_same = all(other.text == remark.text for _, other in members)
    for line in (remark.text if all_same else _for_any_arch(remark.text, job)).splitlines():
        console.print(f"  {line}")
    for line in remark.output.splitlines():
        console.print(Text.assemble(("  | ", "dim"), line))


def _remarks(job: JobResult) -> Iterator[_Remark]:
    diagnostics = job.diagnostics or []
    errors = [each for each in diagnostics if each.severity == "error"]
    if job.status == Status.BUILD_ERROR and errors:
        yield from (_Remark(job.status, each.text) for each in errors)
    elif job.status not in (Status.PASS, Status.CANCELLED):
        says_why = job.status in (Status.BUILD_ERROR, Status.TIMEOUT)
        yield _Remark(job.status, job.message.replace("; ", "\n"), job.output if says_why else "")
    yield from (_Remark("warning", each.text) for each in diagnostics if each.severity == "warning")
    yield from (_Remark("note", note) for note in job.notes)


def _for_any_arch(text: str, job: JobResult) -> str:
    return re.sub(rf"\b{re.escape(job.arch)}\b", _ANY_ARCH, text) if job.arch else text


def _places(jobs: Sequence[JobResult], labels: dict[str, str]) -> str:
    by_file: dict[str, list[str]] = defaultdict(list)
    for job in jobs:
        by_file[labels[job.id]] += [job.arch] if job.arch else []
    places = [f"{file} ({', '.join(legs)})" if legs else file for file, legs in by_file.items()]
    more = f" and {len(places) - _MOST_PLACES:,} more" if len(places) > _MOST_PLACES else ""
    return ", ".join(places[:_MOST_PLACES]) + more
