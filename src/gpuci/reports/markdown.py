"""Draws a report for a pull request: the verdict, what needs attention, then the rest, folded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import NamedTuple
from urllib.parse import quote

from gpuci.reports import formatting, gfm
from gpuci.reports.document import Content, Detail, Own, Problem, Role, Section, Table, cells
from gpuci.reports.gfm import code
from gpuci.reports.sections import sections_of
from gpuci.results.model import RunResult, Status
from gpuci.util.text import plural, some_of

# A step summary takes 1 MiB.
MOST_BYTES = 1_000_000
_MARKS = {
    **dict.fromkeys(("fail", "build_error", "timeout", "error"), "❌ "),
    **dict.fromkeys(("flaky", "warning", "worse"), "⚠️ "),
    "pass": "✅ ",
    "skipped": "⏭️ ",
    "cancelled": "🚫 ",
    "suppressed": "🔇 ",
    "slower": "🔴 ",
    "faster": "🟢 ",
    "inconclusive": "❔ ",
}
_SHOWN_DETAILS = 10
_SHOWN_NOTICES = 10
_SHOWN_WARNINGS = 5
_UNFOLDED_FAILURES = 10
_LEADING_ROWS = 15
_PROBLEM_BYTES = 3000
# For a line that counts what is left out, and for the tags of a fold.
_REST_BYTES = 120
_FOLD_BYTES = 120


@dataclass(frozen=True)
class Links:
    run: str | None = None
    # The URL to which a file's path is appended.
    source: str | None = None
    # Markdown that says which commit the report is about.
    commit: str = ""


class Parts(NamedTuple):
    """Each part is valid without the parts after it."""

    verdict: str
    failures: str
    details: str


class _Fold(NamedTuple):
    summary: str
    # How many rows or problems it would draw.
    size: int
    notes: Sequence[Content]
    # Takes the most bytes that it may use.
    draw: Callable[[int], str]


def render(result: RunResult) -> str:
    return gfm.joined(parts(result, MOST_BYTES, Links())) + "\n"


def parts(result: RunResult, most_bytes: int, links: Links) -> Parts:
    """The verdict is always included, even if it exceeds `most_bytes`."""
    sections = sections_of(result, Role.EXTRA)
    leading = [each for each in sections if each.role <= Role.LEAD]
    verdict = gfm.joined([*_verdict(result, links), *(_text(each.headline) for each in sections)])
    room = most_bytes - gfm.size(verdict) - 10
    tables = _leading_rows(leading, room // 4)
    left = room * 3 // 4 - gfm.size(tables)
    problems = [problem for each in leading for problem in each.problems]
    warnings = _warnings(problems, links, left if result.passed else left // 4)
    failures = [each for each in problems if each.level not in ("warning", "suppressed")]
    stories = _problems(failures, links, left - gfm.size(warnings), _UNFOLDED_FAILURES)
    unfolded = gfm.joined([tables, stories, warnings])
    return Parts(verdict, unfolded, _folded(sections, links, room - gfm.size(unfolded)))


def _verdict(result: RunResult, links: Links) -> Iterator[str]:
    mark = "🚫" if result.interrupted else "✅" if result.passed else "❌"
    yield f"### {mark} {formatting.verdict_line(result)}"
    used = {job.target for job in result.jobs if job.status != Status.SKIPPED}
    ran = {job.target for job in result.jobs if job.kind != "build"} & used
    targets = [each for each in result.targets if each.name in ran]
    gpus = code(some_of(each.gpu or each.name for each in targets if each.device == "gpu"), 80)
    cpu = "the CPU" if any(each.device == "cpu" for each in targets) else ""
    facts = [
        code(result.title or "gpuci", 80),
        f"on {' and '.join(filter(None, (gpus, cpu)))}" if ran else "",
        formatting.usage(result.targets),
        links.commit,
        f"[full report]({links.run})" if links.run else "",
    ]
    yield " · ".join(filter(None, facts))


def _leading_rows(sections: Sequence[Section], room: int) -> str:
    tables = [table for each in sections for table in each.tables if table.leading]
    pieces = []
    for table in tables:
        first = replace(table, rows=table.rows[: table.leading])
        pieces.append(_table(first, room // len(tables) - _REST_BYTES, _LEADING_ROWS))
        if (rest := _count(first) - _LEADING_ROWS) > 0:
            pieces.append(f"{rest:,} more are below.")
    pieces += [_text(note, 400) for each in sections for note in each.notes]
    return gfm.joined(gfm.fitting(pieces, room))


def _warnings(problems: Sequence[Problem], links: Links, room: int) -> str:
    """The warnings about the whole run, then the first few about jobs."""
    warnings = [each for each in problems if each.level == "warning"]
    notices = [f"⚠️ {code(d.text, 400)}" for each in warnings if not each.jobs for d in each.details]
    shown = list(gfm.fitting(notices[:_SHOWN_NOTICES], room))
    room -= gfm.size(gfm.joined(shown)) + _REST_BYTES
    singles = [
        replace(each, details=[detail])
        for each in warnings
        for detail in each.details
        if each.jobs and not (detail.finding and detail.finding.suppressed)
    ]
    told = list(gfm.fitting((_story(each, links) for each in singles[:_SHOWN_WARNINGS]), room))
    if len(told) < len(singles) and room > 0:
        told.append(f"⚠️ Not shown here: {plural(len(singles) - len(told), 'warning')}.")
    return gfm.joined([*shown, *told])


def _problems(problems: Sequence[Problem], links: Links, room: int, unfolded: int = 0) -> str:
    room -= _REST_BYTES
    # Naming a further problem is worth more than showing the output of one.
    named = list(gfm.fitting((_story(each, links) for each in problems), room))
    room -= gfm.size(gfm.joined(named))
    ends = (each.output[-2000:] for each in problems[: len(named)])
    outputs = (end and gfm.folded("The end of its output", gfm.block(end)) for end in ends)
    pairs = zip_longest(named, gfm.fitting(outputs, room), fillvalue="")
    shown = [gfm.joined(pair) for pair in pairs]
    if unfolded and (rest := shown[unfolded:]):
        shown[unfolded:] = [gfm.folded(f"{len(rest):,} more", gfm.joined(rest))]
    if len(named) < len(problems) and room > 0:
        what = "failures " if unfolded else ""
        shown.append(f"{len(problems) - len(named):,} more {what}do not fit here.")
    return gfm.joined(shown)


def _story(problem: Problem, links: Links) -> str:
    heading = f"{_MARKS.get(problem.level, '')}**{problem.level.replace('_', ' ')}**"
    if not problem.jobs:
        return gfm.joined([heading, *(gfm.block(each.text[:2000]) for each in problem.details)])
    heading += f" {code(problem.names)} {_text(problem.where)}"
    details = problem.details[:_SHOWN_DETAILS]
    if places := dict.fromkeys(_place(each, links) for each in details if each.file):
        heading += f", at {', '.join(list(places)[:3])}"
    lines = [each.text if each.styled else each.text[:700] for each in details]
    shown = list(gfm.fitting(lines, _PROBLEM_BYTES)) or lines[:1]
    shown += ["and more"] if len(shown) < len(problem.details) else []
    return gfm.joined([heading, gfm.block("\n".join(shown)) if shown else ""])


def _place(detail: Detail, links: Links) -> str:
    assert detail.file
    text = code(detail.place)
    anchor = f"#L{detail.line}" if detail.line else ""
    is_linked = links.source and len(detail.file) < 200
    return f"[{text}]({links.source}/{quote(detail.file)}{anchor})" if is_linked else text


def _folded(sections: Sequence[Section], links: Links, room: int) -> str:
    in_order = sorted(sections, key=lambda each: each.role != Role.JOBS)
    folds = [fold for each in in_order for fold in _folds(each, links)]
    texts = [""] * len(folds)
    # The shortest goes first, so that the room it does not need goes to the longer ones.
    for done, (index, fold) in enumerate(sorted(enumerate(folds), key=lambda pair: pair[1].size)):
        share = room // (len(folds) - done) - _FOLD_BYTES
        if share > _FOLD_BYTES:
            notes = gfm.joined(gfm.fitting((_text(each, 400) for each in fold.notes), share // 4))
            content = gfm.joined([notes, fold.draw(share - gfm.size(notes))])
            texts[index] = gfm.folded(fold.summary, content)
            room -= gfm.size(texts[index]) + 2
    return gfm.joined(texts)


def _folds(section: Section, links: Links) -> Iterator[_Fold]:
    is_folded = section.role > Role.LEAD
    notes = section.notes if is_folded else ()
    for table in section.tables:
        if section.role == Role.JOBS:  # if rows must be left out, they should not be the failures
            rows = sorted(table.rows, key=lambda r: not any(j.status.is_failure for j in r.jobs))
            table = replace(table, rows=rows)
        summary = f"{table.title or section.title} ({len(table.rows):,})"
        yield _Fold(summary, _count(table), [*notes, *table.notes], partial(_table, table))
    if is_folded and (problems := section.problems):
        summary = f"{section.title} ({len(problems):,})"
        yield _Fold(summary, len(problems), notes, partial(_problems, problems, links))


def _count(table: Table) -> int:
    return len(list(table.flattened(with_extras=False)))


def _table(table: Table, room: int, most_rows: int | None = None) -> str:
    limits = {name: 400 if name in table.remarks else 200 for name in table.columns}
    rows = []
    for row, is_child in list(table.flattened(with_extras=False))[:most_rows]:
        first, *rest = (_text(row.values.get(name, ""), limit) for name, limit in limits.items())
        rows.append([f"↳ {first}" if is_child else first, *rest])
    headings = [code(name) if name in table.quoted else name for name in limits]
    return gfm.table(headings, rows, [name in table.figures for name in limits], room)


def _text(content: Content, limit: int = 200) -> str:
    written = ""
    for text, tone, _ in cells(content):
        words = text.replace("_", " ") if isinstance(text, Own) else code(text, limit)
        words = _MARKS.get(tone, "") + (f"**{words}**" if tone == "worse" else words)
        # Two code spans that touch would read as one longer fence.
        written += f" {words}" if written.endswith("`") and words.startswith("`") else words
    return written
