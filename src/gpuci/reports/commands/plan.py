"""The report of `gpuci plan`."""

import shlex
from collections.abc import Iterator, Sequence

from gpuci.jobs.job import Job, KernelTest
from gpuci.kernels.plan import bind
from gpuci.providers.clouds.quote import Quote
from gpuci.reports.commands.check import print_quotes
from gpuci.reports.console import make_console
from gpuci.reports.table import print_table
from gpuci.suites.plan import LeftOut, SuiteJob
from gpuci.util.text import one_line


def print_plan(jobs: Sequence[Job], left_out: Sequence[LeftOut], quotes: Sequence[Quote]) -> None:
    console = make_console()
    # On a GPU target, that must wait until the GPU is known.
    jobs = [
        bind(job, job.target.arch)
        if isinstance(job, KernelTest) and (job.target.arch or job.target.device == "cpu")
        else job
        for job in jobs
    ]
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
        "Command": job.id.partition(":")[0],
        "Job": one_line(job.label),
        "Target": job.target.name,
    }


def _details(job: Job) -> Iterator[str]:
    if job.arch:
        yield job.arch
    if isinstance(job, KernelTest) and job.run and job.settings.args:
        yield f"the arguments {shlex.join(job.settings.args)}"
    if isinstance(job, SuiteJob):
        gpus = int(job.target.device == "gpu") if job.suite.gpus is None else job.suite.gpus
        shared = f", {job.slots} jobs to each" if gpus and job.slots > 1 else ""
        yield {0: "no GPU", 1: "1 GPU"}.get(gpus, f"{gpus} GPUs") + shared  # type: ignore[arg-type]
        if job.suite.archs:
            yield f"only if the GPU is {' or '.join(job.suite.archs)}"
        if job.suite.items_from:
            yield "a job for each item that the target lists"
        yield from (f"after {suite} on {target}" for suite, target in job.needs)
    if job.container:
        yield f"in {job.container.image}"
