"""The report at the end of a run: the table, the verdict, then what needs attention."""

from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from gpuci.reports import findings
from gpuci.reports.against_base import print_comparison
from gpuci.reports.console import STATUS_STYLES, make_console
from gpuci.reports.formatting import hardware, timing_cells, timings_of, usage, verdict_line
from gpuci.reports.table import Row, print_table
from gpuci.reports.terminal_counts import print_counts
from gpuci.results.model import UNTRUSTED, JobResult, RunResult, Status, TargetResult

_WORDS = ("File", "Target", "GPU", "Status")
_FIGURES = ("Median", "Min", "Max", "Noise", "GB/s", "FLOP/s", "Compile", "Run")
_ONLY_IF_FILLED = ("Noise", "GB/s", "FLOP/s")
_FINDING_STYLES = {"error": "bold red", "warning": "yellow", "place": "bold", "aside": "dim"}
_SHOWN_FINDINGS = 10


def print_report(result: RunResult, verbose: bool) -> None:
    console = make_console()
    targets = {target.name: target for target in result.targets}
    rows = [row for job in result.jobs for row in _rows(job, targets[job.target])]
    figures = [
        name
        for name in _FIGURES
        if name not in _ONLY_IF_FILLED or any(row.get(name) for row in rows)
    ]
    print_table(console, [*_WORDS, *figures], rows, numeric=figures)
    console.print()
    print_verdict(console, result)
    print_comparison(console, result, verbose)

    # Trouble with a target is told of once, not once a job.
    errors = Counter((job.target, job.message) for job in result.jobs if job.status == Status.ERROR)
    shared = [key for key, count in errors.items() if count > 1 or targets[key[0]].error == key[1]]
    for name, message in shared:
        console.print(
            Text.assemble(
                "\n", ("error", STATUS_STYLES[Status.ERROR]), f": target {name}: {message}"
            )
        )
    for job in sorted(result.jobs, key=lambda job: not job.status.is_failure):
        never_ran = job.status == Status.CANCELLED and not job.output
        if (job.target, job.message) not in shared and not never_ran and job.message != UNTRUSTED:
            _print_details(console, job, verbose)
    print_counts(console, result, verbose)


def print_verdict(console: Console, result: RunResult) -> None:
    console.print(Text(verdict_line(result), "bold green" if result.passed else "bold red"))
    for error in result.errors or ():
        console.print(Text.assemble(("error", STATUS_STYLES[Status.ERROR]), f": {error}"))
    for target in result.targets:
        if target.machines:
            console.print(Text(f"{target.name}: {usage([target])}", "dim"))
        for warning in target.warnings or ():
            console.print(
                Text.assemble(("warning", "yellow"), f": target {target.name}: {warning}")
            )


def _rows(job: JobResult, target: TargetResult) -> Iterator[Row]:
    row: dict[str, str | Text] = {
        "File": job.name,
        "Target": job.target,
        "GPU": hardware(target),
        "Status": Text(job.status, STATUS_STYLES[job.status]),
        "Compile": "cached" if job.cached else _seconds(job.compile_seconds),
        "Run": _seconds(job.run_seconds),
    }
    timings = timings_of(job)
    if len(timings) == 1:
        yield row | timing_cells(timings[0])
        return
    yield row if timings else row | dict.fromkeys(("Median", "Min", "Max"), "-")
    for benchmark in timings:
        yield {"File": f"- {benchmark.name}", **timing_cells(benchmark)}


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f} s"


def _heading(job: JobResult) -> tuple[str, str]:
    if job.status != Status.PASS:
        return job.status, STATUS_STYLES[job.status]
    warns = any(not each.suppressed for each in job.findings or ())
    return ("warning", "yellow") if warns else ("note", STATUS_STYLES[job.status])


def _print_findings(console: Console, job: JobResult, verbose: bool) -> None:
    every = findings.gravest_first(job)
    shown = every if verbose else every[:_SHOWN_FINDINGS]
    for line in (line for finding in shown for line in findings.lines(finding)):
        pieces = ((text, _FINDING_STYLES.get(role, "")) for text, role in line)
        console.print(Text.assemble("  ", *pieces))
    if len(shown) < len(every):
        console.print(f"  and {len(every) - len(shown):,} more; -v shows them")


def _print_details(console: Console, job: JobResult, verbose: bool) -> None:
    shows_output = job.status.is_failure or verbose
    unpassed = [each for each in job.launches or () if each.status != Status.PASS]
    lines = (
        [
            f"{each.name} ({each.status}): {findings.launch_message(job, each.message)}"
            for each in unpassed
        ]
        if len(unpassed) > 1
        else [findings.beyond_findings(job, job.message)]
    )
    lines += job.notes + [
        f"{each.name}: {warning}" for each in job.benchmarks for warning in each.warnings
    ]
    lines = [line for line in lines if line]
    if not (lines or shows_output or job.findings):
        return
    console.print(Text.assemble("\n", _heading(job), f": {job.name} on {job.target}"))
    _print_findings(console, job, verbose)
    for line in lines:
        console.print(f"  {line}")
    if shows_output:
        # A compiler's first errors say more than its last lines.
        errors = [each.text for each in job.diagnostics or () if each.severity == "error"]
        output = "\n".join(errors[:5]) if job.status == Status.BUILD_ERROR else ""
        for line in (output or job.output).splitlines():
            console.print(Text.assemble(("  | ", "dim"), line))
        if job.log:
            console.print(Text(f"  Full log: {job.log}", "dim"))
    if job.suggestion:
        console.print(
            "  To say how to launch it, add this under `kernels:` in gpuci.yml, "
            "and set the sizes:\n"
        )
        for line in job.suggestion.splitlines():
            console.print(f"  {line}")
