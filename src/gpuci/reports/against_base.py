"""The terminal's tables of a comparison, and of suites' metrics."""

from rich.console import Console
from rich.text import Text

from gpuci.reports import changes, formatting
from gpuci.reports.table import Row, print_some
from gpuci.reports.terminal_counts import print_count_changes
from gpuci.results.model import Change, RunResult

_STYLES = {Change.SLOWER: "bold red", Change.FASTER: "green", Change.INCONCLUSIVE: "yellow"}


def print_comparison(console: Console, result: RunResult, verbose: bool) -> None:
    if not result.base:
        return
    console.print(Text(f"\nAgainst {changes.base_name(result)}: {changes.tally(result)}", "bold"))
    for note in changes.notes(result):
        console.print(note)
    for warning in changes.warnings(result):
        console.print(Text.assemble(("warning", "yellow"), f": {warning}"))
    logs = (job.base.log for job in result.jobs if job.base and job.base.state == "broken")
    if log := next(filter(None, logs), None):
        console.print(Text(f"  The base's log: {log}", "dim"))
    benchmarks: list[Row] = [
        {
            "Job": each.job.name,
            "Benchmark": each.benchmark.name,
            "Target": each.job.target,
            "Verdict": Text(each.label, _STYLES.get(each.verdict, "")),
            **each.cells,
            "": each.remark,
        }
        for each in changes.compared(result)
    ]
    print_some(console, benchmarks, changes.FIGURES, verbose)
    kernels: list[Row] = [
        {
            "File": job.name,
            "Kernel": each.kernel,
            "Arch": job.arch or "",
            **changes.kernel_cells(each, "->"),
        }
        for job, each in changes.kernel_changes(result)
    ]
    print_some(console, kernels, changes.RESOURCE_FIGURES, verbose)
    print_count_changes(console, result, verbose)


def print_metrics(console: Console, result: RunResult, verbose: bool) -> None:
    """Those that no comparison shows."""
    rows: list[Row] = [
        {
            "Suite": job.name,
            "Metric": each.name,
            "Target": job.target,
            "Value": formatting.reading(each),
        }
        for job in result.jobs
        for each in job.benchmarks
        if not each.verdict
    ]
    print_some(console, rows, ("Value",), verbose)
