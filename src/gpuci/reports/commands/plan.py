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
    jobs = [job.as_planned() for job in jobs]
    running = [
        {**_named(job), "With": one_line("; ".join(_details(job)))} for job in jobs if not job.skip
    ]
    others = [{**_named(job), "Why not": job.skip} for job in jobs if job.skip]
    others += [
        {
            "Command": "run",
            "Job": one_line(each.name),
            "Target": each.target or "any",
            "Why not": each.reason,
        }
        for each in left_out
    ]
    console.print(f"{len(running):,} would run{':' if running else '.'}")
    if running:
        print_table(console, list(running[0]), running)
    if others:
        console.print(f"\n{len(others):,} would not:")
        print_table(console, list(others[0]), others)
    if quotes:
        console.print()
        print_quotes(console, quotes)


def _named(job: Job) -> dict[str, str]:
    return {
        "Command": job.kind,
        "Job": one_line(job.label),
        "Target": job.target.name,
    }


def _details(job: Job) -> Iterator[str]:
    if job.arch:
        yield job.arch
    yield from job.describe()
    if job.container:
        yield f"in {job.container.image}"
