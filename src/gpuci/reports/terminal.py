"""Draws a report at the end of a run: the jobs, the verdict, other tables, then the problems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.text import Text

from gpuci.reports.console import make_console
from gpuci.reports.document import Cell, Content, Detail, Own, Problem, Role, Section, Table, cells
from gpuci.reports.formatting import usage, verdict_line
from gpuci.reports.sections import sections_of
from gpuci.reports.table import print_table
from gpuci.results.model import RunResult
from gpuci.util.text import some_of

_STYLES = {
    **dict.fromkeys(("fail", "build_error", "timeout", "error", "slower"), "bold red"),
    **dict.fromkeys(("flaky", "skipped", "cancelled", "inconclusive"), "yellow"),
    **dict.fromkeys(("warning", "worse"), "yellow"),
    **dict.fromkeys(("pass", "faster", "note"), "green"),
    "place": "bold",
    "aside": "dim",
}
_WIDEST_NAME = 60
# Without -v.
_MOST_ROWS = 100
_MOST_DETAILS = 20
_MOST_WARNINGS = 20


def print_report(result: RunResult, verbose: bool) -> None:
    console = make_console()
    sections = sections_of(result, Role.VERBOSE if verbose else Role.DETAIL)
    lists = [each for each in sections if each.role == Role.JOBS]
    for section in lists:
        if len(lists) > 1:
            console.print(Text(section.title, "bold underline"))
        _print_section(console, section, verbose)
        console.print()
    console.print(Text(verdict_line(result), "bold green" if result.passed else "bold red"))
    for target in result.targets:
        if target.machines:
            console.print(Text(f"{target.name}: {usage([target])}", "dim"))
    # Problems come last, where they are still on the screen when the command ends.
    for section in sorted(sections, key=lambda s: (s.role > Role.NOTICE, bool(s.problems), s.role)):
        if section.role != Role.JOBS:
            if section.headline or section.tables:
                console.print(Text.assemble("\n", _text(section.headline or section.title, "bold")))
            _print_section(console, section, verbose)
    if logs := {str(Path(job.log).parent) for job in result.jobs if job.log and job.kind == "run"}:
        console.print(Text(f"\nLogs and files: {', '.join(sorted(logs))}", "dim"))


def _print_section(console: Console, section: Section, verbose: bool) -> None:
    for note in section.notes:
        console.print(_text(note))
    for table in section.tables:
        if table.title:
            console.print()
        _print_table(console, table, verbose, is_capped=section.role != Role.JOBS)
    hidden = 0
    for number, problem in enumerate(section.problems):
        if problem.level == "warning" and number >= _MOST_WARNINGS and not verbose:
            hidden += len(problem.details)
        else:
            _print_problem(console, problem, verbose)
    if hidden:
        console.print(f"\nThere are {hidden:,} more warnings; -v shows them.")


def _print_table(console: Console, table: Table, verbose: bool, is_capped: bool) -> None:
    every = list(table.flattened(verbose))
    wanted = replace(table, rows=[row for row in table.rows if verbose or not row.is_extra])
    shown = list(wanted.flattened(verbose))
    shown = shown[:_MOST_ROWS] if is_capped and not verbose else shown
    # Sentences and very long names go last, so that they push no figure off the screen.
    columns = table.columns
    wide = [x for x in columns[1:] if any(_is_wide(row.values.get(x, "")) for row, _ in shown)]
    columns.sort(key=lambda name: (name in table.remarks, name in wide))
    lines = [{name: _text(row.values.get(name, "")) for name in columns} for row, _ in shown]
    for line, (_, is_child) in zip(lines, shown, strict=True):
        if is_child:
            line[columns[0]] = Text.assemble("- ", line[columns[0]])
    if lines:
        print_table(console, lines, table.figures)
    if len(shown) < len(every):
        console.print(f"There are {len(every) - len(shown):,} more; -v shows them.")
    for note in table.notes:
        console.print(_text(note))


def _is_wide(content: Content) -> bool:
    return sum(len(each.text) for each in cells(content)) > _WIDEST_NAME


def _print_problem(console: Console, problem: Problem, verbose: bool) -> None:
    level = _text(Cell(problem.level, problem.level))
    if problem.jobs:
        console.print(Text.assemble("\n", level, f": {_jobs(problem)}"))
        # The output follows, and may hold an error word for word.
        details = [d for d in problem.details if d.kind != "error" or d.text not in problem.output]
        _print_details(console, details, verbose)
    else:
        console.print(Text.assemble(level, *(f": {each.text}" for each in problem.details)))
    for line in problem.output.splitlines():
        console.print(Text.assemble(("  | ", "dim"), line))
    if problem.log:
        console.print(Text(f"  Full log: {problem.log}", "dim"))


def _print_details(console: Console, details: Sequence[Detail], verbose: bool) -> None:
    # A suggestion comes last, and is worth more than the notes before it.
    shown = [
        each
        for number, each in enumerate(details)
        if verbose or number < _MOST_DETAILS or each.kind == "suggestion"
    ]
    for detail in shown:
        margin = ("  x ", "red") if detail.kind == "test" else "  "
        for line in detail.styled or [[Cell(text)] for text in detail.text.splitlines()]:
            console.print(Text.assemble(margin, _text([*line])) if line[0].text else "")
    if len(shown) < len(details):
        console.print(f"  and {len(details) - len(shown):,} more; -v shows them")


def _jobs(problem: Problem) -> str:
    """Builds are named with their architectures, as in `a.cu (sm_80, sm_90), b.cu (sm_90)`."""
    archs = defaultdict[str, list[str]](list)
    for job in problem.jobs:
        archs[job.name] += [job.arch] if job.arch and job.kind == "build" else []
    names = some_of((f"{x} ({some_of(own, 99)})" if own else x for x, own in archs.items()), 8)
    targets = some_of(job.target for job in problem.jobs)
    return names if any(archs.values()) and targets == "local" else f"{names} on {targets}"


def _text(content: Content, style: str = "") -> Text:
    text = Text(style=style)
    for each in cells(content):
        words = each.text.replace("→", "->") if isinstance(each.text, Own) else each.text
        text.append(words, _STYLES.get(each.tone))
    return text
