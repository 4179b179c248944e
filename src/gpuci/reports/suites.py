"""The report of `gpuci run`: a row for each suite, the verdict, then what needs attention."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from gpuci.reports.against_base import print_comparison, print_metrics
from gpuci.reports.console import STATUS_STYLES, make_console
from gpuci.reports.formatting import SUITE_FIGURES, some_of, suite_cells, suite_legs, worst
from gpuci.reports.kernels import print_verdict
from gpuci.reports.table import Row, print_table
from gpuci.results.model import JobResult, RunResult, Status
from gpuci.util.text import one_line

_SHOWN_TESTS = 20


def print_report(result: RunResult, verbose: bool) -> None:
    console = make_console()
    legs = suite_legs(result.jobs)
    rows = [row for (leg, _), jobs in legs.items() for row in _rows(leg, jobs, verbose)]
    print_table(console, ["Suite", "Target", "Status", *SUITE_FIGURES], rows, numeric=SUITE_FIGURES)
    console.print()
    print_verdict(console, result)
    print_comparison(console, result, verbose)
    print_metrics(console, result, verbose)

    # What befell many jobs at once, such as a failed set-up, is told of once.
    alike = defaultdict(list)
    for job in sorted(result.jobs, key=lambda job: not job.status.is_failure):
        has_own_story = job.notes or job.failed_tests or job.output
        if job.message or job.notes:
            alike[job.target, job.status, job.message, has_own_story and job.log].append(job)
    for jobs in alike.values():
        _print_details(console, jobs)
    if logs := sorted({str(Path(job.log).parent) for job in result.jobs if job.log}):
        console.print(Text(f"\nLogs and files: {', '.join(logs)}", "dim"))


def _rows(leg: str, jobs: Sequence[JobResult], verbose: bool) -> Iterator[Row]:
    yield {"Suite": leg, "Target": jobs[0].target, "Jobs": f"{len(jobs):,}", **_summary(jobs)}
    for job in jobs:
        if job.item is not None and (verbose or (job.attempts and job.status != Status.PASS)):
            yield {"Suite": f"- {job.item}", **_summary([job])}


def _summary(jobs: Sequence[JobResult]) -> Row:
    status = worst(jobs)
    return {"Status": Text(status, STATUS_STYLES[status]), **suite_cells(jobs)}


def _print_details(console: Console, jobs: Sequence[JobResult]) -> None:
    job, names = jobs[0], some_of(each.name for each in jobs)
    heading = "note" if job.status == Status.PASS else job.status
    console.print(
        Text.assemble("\n", (heading, STATUS_STYLES[job.status]), f": {names} on {job.target}")
    )
    for line in filter(None, (job.message, *job.notes)):
        console.print(f"  {line}")
    for test in (job.failed_tests or ())[:_SHOWN_TESTS]:
        said = f": {one_line(test.message, 200)}" if test.message else ""
        console.print(Text.assemble(("  x ", "red"), test.name, (said, "dim")))
    if job.tests and job.tests.failed > _SHOWN_TESTS:
        console.print(f"  and {job.tests.failed - _SHOWN_TESTS:,} more")
    if job.status.is_failure and job.output:
        for line in job.output.splitlines():
            console.print(Text.assemble(("  | ", "dim"), line))
    if job.log and (job.output or job.attempts) and job.status != Status.SKIPPED:
        console.print(Text(f"  Full log: {job.log}", "dim"))
