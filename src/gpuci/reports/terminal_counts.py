"""The terminal's tables of memory counts."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from gpuci.reports import counts
from gpuci.reports.table import Row, print_some
from gpuci.results.model import RunResult


def print_counts(console: Console, result: RunResult, verbose: bool) -> None:
    if rows := [row for job in result.jobs for row in counts.rows(job)]:
        console.print(Text.assemble("\n", (counts.TITLE, "bold"), f". {counts.MEANING}"))
        _print_rows(console, rows, verbose)


def print_count_changes(console: Console, result: RunResult, verbose: bool) -> None:
    _print_rows(console, counts.changed_rows(result, "->"), verbose)
    for _, line, text in counts.rises(result):
        place = (f"{counts.where(line)}: ", "bold")
        console.print(Text.assemble(place, ("warning", "yellow"), f": {text}"))


def _print_rows(console: Console, rows: Sequence[counts.Row], verbose: bool) -> None:
    print_some(console, list(map(_cells, rows)), counts.FIGURES, verbose)


def _cells(row: counts.Row) -> Row:
    about = row.about if row.line else f"{row.job.name} on {row.job.target}, {row.about}"
    return {
        "Kernel and line": f"- {row.label}" if row.line else row.label,
        **{name: Text(cell, "yellow" * (name in row.worse)) for name, cell in row.cells.items()},
        "": Text(about + (f" ({row.left_out})" if row.left_out else ""), "dim"),
    }
