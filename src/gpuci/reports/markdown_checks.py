"""The Markdown's tables of findings and of memory counts."""

from collections.abc import Sequence

from gpuci.reports import counts, findings, formatting
from gpuci.reports.gfm import Table, code
from gpuci.results.model import RunResult

_MARKS = {"error": "❌", "warning": "⚠️", "suppressed": "🔇"}


def findings_table(result: RunResult) -> Table:
    rows = [
        [
            f"{_MARKS[each.level]} {each.level}",
            code(each.finding.kind),
            " and ".join(code(side.where) for side in each.finding.sides if side.where),
            code(formatting.some_of(f"{job.name} on {job.target}" for job in each.jobs)),
            code(each.finding.suppressed or each.finding.message, 400),
        ]
        for each in findings.distinct(result)
    ]
    return Table("Findings", ("Level", "Kind", "Where", "Jobs", "Message or reason"), rows)


def counts_table(result: RunResult) -> Table:
    rows = [row for job in result.jobs for row in counts.rows(job)]
    return _of_counts(f"{counts.TITLE}, which are not times", rows)


def count_changes_table(result: RunResult) -> Table:
    return _of_counts(f"{counts.TITLE} against the base", counts.changed_rows(result))


def _of_counts(title: str, rows: Sequence[counts.Row]) -> Table:
    cells = [[*_names(row), *_figures(row)] for row in rows]
    return Table(title, ("Kernel and line", "Source", *counts.FIGURES), cells, len(counts.FIGURES))


def _names(row: counts.Row) -> tuple[str, str]:
    why = f" {code(row.left_out)}" if row.left_out else ""
    if row.line:
        return f"↳ {code(row.label)}", code(row.about) + why
    return code(row.label), f"{code(row.job.name)} on {code(row.job.target)}, {row.about}{why}"


def _figures(row: counts.Row) -> list[str]:
    return [f"⚠️ **{cell}**" if name in row.worse else cell for name, cell in row.cells.items()]
