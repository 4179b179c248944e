"""The report of `gpuci plan`."""

from collections.abc import Iterator, Sequence

from gpuci.jobs.job import Job
from gpuci.jobs.selection import LeftOut
from gpuci.providers.clouds.quote import Quote
from gpuci.reports.commands.check import print_quotes
from gpuci.reports.console import make_console
from gpuci.reports.table import print_table
from gpuci.util.text import one_line


def print_plan(jobs: Sequence[Job], left_out: Sequence[LeftOut], quotes: Sequence[Quote]) -> None:
    console = make_console()
    running, others = [], []
    for job in (each.as_planned() for each in jobs):
        names = {"Command": job.kind, "Job": one_line(job.label), "Target": job.target.name}
        if job.skip:
            others.append({**names, "Why not": job.skip})
        else:
            running.append({**names, "With": one_line("; ".join(_details(job)))})
    for each in left_out:
        names = {"Command": "run", "Job": one_line(each.name), "Target": each.target or "any"}
        others.append({**names, "Why not": each.reason})
    console.print(f"{len(running):,} would run{':' if running else '.'}")
    if running:
        print_table(console, running)
    if others:
        console.print(f"\n{len(others):,} would not:")
        print_table(console, others)
    if quotes:
        console.print()
        print_quotes(console, quotes)


def _details(job: Job) -> Iterator[str]:
    if job.arch:
        yield job.arch
    yield from job.describe()
    if job.container:
        yield f"in {job.container.image}"
