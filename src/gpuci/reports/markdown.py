"""The report for a pull request: the verdict, then what failed, then the rest, folded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple
from urllib.parse import quote

from gpuci import archs
from gpuci.reports import changes, findings, formatting, gfm, markdown_checks, problems
from gpuci.reports.gfm import Table, code
from gpuci.reports.problems import Detail, Problem
from gpuci.results.model import Change, JobResult, RunResult, Status

# A step summary takes 1 MiB.
MOST_BYTES = 1_000_000
_MARKS = dict.fromkeys(Status, "❌") | {
    Status.PASS: "✅",
    Status.FLAKY: "⚠️",
    Status.SKIPPED: "⏭️",
    Status.CANCELLED: "🚫",
}
_CHANGE_MARKS = {Change.SLOWER: "🔴 ", Change.FASTER: "🟢 ", Change.INCONCLUSIVE: "❔ "}
_SHOWN_DETAILS = 10
_SHOWN_WARNINGS = 10
_SHOWN_FINDINGS = 5
_PROBLEM_BYTES = 3000
_UNFOLDED = 10
_LEADING_ROWS = 15
_REST_BYTES = 120
_FOLD_BYTES = 120


@dataclass(frozen=True)
class Links:
    run: str | None = None
    # What a file's path is added to.
    source: str | None = None
    # Markdown that says which commit this is about.
    commit: str = ""


class Parts(NamedTuple):
    """Each is valid without those after it."""

    verdict: str
    failures: str
    details: str


def render(result: RunResult) -> str:
    return gfm.joined(parts(result, MOST_BYTES, Links())) + "\n"


def parts(result: RunResult, most_bytes: int, links: Links) -> Parts:
    """The verdict is there however little room there is."""
    verdict = _verdict(result, links)
    room = most_bytes - gfm.size(verdict) - 10
    lead = _what_changed(result, room // 4)
    failures = gfm.joined([lead, _failures(result, room * 3 // 4 - gfm.size(lead), links)])
    return Parts(verdict, failures, _details(result, room - gfm.size(failures)))


def _verdict(result: RunResult, links: Links) -> str:
    mark = "🚫" if result.interrupted else "✅" if result.passed else "❌"
    used = {job.target for job in result.jobs if job.status != Status.SKIPPED}
    ran = {job.target for job in result.jobs if job.kind != "build"} & used
    targets = [each for each in result.targets if each.name in ran]
    gpus = code(
        formatting.some_of(each.gpu or each.name for each in targets if each.device == "gpu"), 80
    )
    devices = filter(
        None, (gpus, "the CPU" if any(each.device == "cpu" for each in targets) else "")
    )
    facts = [
        code(result.title or "gpuci", 80),
        f"on {' and '.join(devices)}" if ran else "",
        formatting.usage(result.targets),
        links.commit,
        f"[full report]({links.run})" if links.run else "",
    ]
    against = (
        result.base and f"Against {code(changes.base_name(result), 80)}: {changes.tally(result)}"
    )
    heading = f"### {mark} {formatting.verdict_line(result)}"
    return gfm.joined([heading, " · ".join(filter(None, facts)), against or ""])


def _what_changed(result: RunResult, room: int) -> str:
    """What got slower or faster, or failing that, whose resources differ. Then the counts."""
    moved = [each for each in changes.compared(result) if each.has_changed]
    table = _benchmarks(moved, "Likely cause") if moved else _kernel_changes(result)
    tables = [each for each in (table, markdown_checks.count_changes_table(result)) if each.rows]
    pieces = [piece for each in tables for piece in _first_rows(each, room // len(tables))]
    return gfm.joined(
        gfm.fitting([*pieces, *(code(note, 400) for note in changes.notes(result))], room)
    )


def _first_rows(table: Table, room: int) -> Iterator[str]:
    yield gfm.table(table.headings, table.rows[:_LEADING_ROWS], table.numeric, room - _REST_BYTES)
    if rest := table.rows[_LEADING_ROWS:]:
        yield f"{len(rest):,} more are below."


def _warnings(result: RunResult, room: int, links: Links) -> list[str]:
    general = [f"⚠️ {code(text, 400)}" for text in problems.warnings(result)][:_SHOWN_WARNINGS]
    shown = list(gfm.fitting(general, room))
    room -= gfm.size(gfm.joined(shown)) + _REST_BYTES
    found = [each for each in findings.distinct(result) if each.warns]
    told = list(gfm.fitting((_warning(each, links) for each in found[:_SHOWN_FINDINGS]), room))
    if len(told) < len(found) and room > 0:
        told.append(f"⚠️ Not shown here: {formatting.plural(len(found) - len(told), 'warning')}.")
    return [*shown, *told]


def _warning(shared: findings.Shared, links: Links) -> str:
    problem, detail = Problem(shared.jobs), problems.of_finding(shared.job, shared.finding)
    place = f", at {_place(detail, links)}" if detail.file else ""
    heading = f"⚠️ **warning** {code(problem.what)} {problem.where(code)}{place}"
    return gfm.joined([heading, gfm.block(detail.text)])


def _failures(result: RunResult, room: int, links: Links) -> str:
    warnings = _warnings(result, room if result.passed else room // 4, links)
    room -= gfm.size(gfm.joined(warnings)) + _REST_BYTES
    every = [(f"❌ **error**\n\n{gfm.block(error[:2000])}", "") for error in result.errors or ()]
    every += [_problem(each, links) for each in problems.failures(result)]
    # Naming a further failure is worth more than showing the output of one.
    named = list(gfm.fitting((story for story, _ in every), room))
    room -= gfm.size(gfm.joined(named))
    outputs = list(gfm.fitting((output for _, output in every[: len(named)]), room))
    shown = [gfm.joined(pair) for pair in zip_longest(named, outputs, fillvalue="")]
    if rest := shown[_UNFOLDED:]:
        shown[_UNFOLDED:] = [gfm.folded(f"{len(rest):,} more", gfm.joined(rest))]
    if len(named) < len(every) and room > 0:
        shown.append(f"{len(every) - len(named):,} more failures do not fit here.")
    return gfm.joined([*shown, *warnings])


def _problem(problem: Problem, links: Links) -> tuple[str, str]:
    """What failed and why, and its output."""
    job, details = problem.job, problem.details
    heading = f"{_status(job.status, '**')} {code(problem.what)} {problem.where(code)}"
    places = dict.fromkeys(_place(each, links) for each in details[:_SHOWN_DETAILS] if each.file)
    if places:
        heading += f", at {', '.join(list(places)[:3])}"
    lines = [line[:700] for line in (problem.message, *job.notes[:3]) if line]
    lines += [each.text if each.finding else each.text[:700] for each in details if each.text]
    shown = list(gfm.fitting(lines[:_SHOWN_DETAILS], _PROBLEM_BYTES))
    story = gfm.block("\n".join([*shown, *(["and more"] if len(shown) < len(lines) else [])]))
    # The compiler's output would only repeat its errors.
    output = "" if job.status == Status.BUILD_ERROR and details else job.output[-2000:]
    folded = output and gfm.folded("The end of its output", gfm.block(output))
    return gfm.joined([heading, story if lines else ""]), folded


def _place(detail: Detail, links: Links) -> str:
    assert detail.file
    text = code(detail.place)
    anchor = f"#L{detail.line}" if detail.line else ""
    is_linked = links.source and len(detail.file) < 200
    return f"[{text}]({links.source}/{quote(detail.file)}{anchor})" if is_linked else text


def _details(result: RunResult, room: int) -> str:
    tables = [each for each in _tables(result) if each.rows]
    texts: dict[str, str] = {}
    # The shortest first, so that what it does not need goes to the longer ones.
    for number, each in enumerate(sorted(tables, key=lambda each: len(each.rows))):
        share = room // (len(tables) - number) - _FOLD_BYTES
        if share > _FOLD_BYTES:
            content = gfm.table(each.headings, each.rows, each.numeric, share)
            texts[each.title] = gfm.folded(f"{each.title} ({len(each.rows):,})", content)
            room -= gfm.size(texts[each.title]) + 2
    return gfm.joined(texts.get(each.title, "") for each in tables)


def _tables(result: RunResult) -> Iterator[Table]:
    # If rows must be left out, they should not be the failures.
    jobs = sorted(result.jobs, key=lambda job: not job.status.is_failure)
    yield _builds([job for job in jobs if job.kind == "build"])
    yield _kernels(result, [job for job in jobs if job.kind == "test"])
    yield _suites([job for job in jobs if job.kind == "run"])
    yield _benchmarks(changes.compared(result), "Note")
    yield _metrics([job for job in jobs if job.kind == "run"])
    yield _kernel_changes(result)
    yield _resources(jobs)
    yield markdown_checks.findings_table(result)
    yield markdown_checks.count_changes_table(result)
    yield markdown_checks.counts_table(result)
    notes = [
        (_status(each.job.status), code(each.title), code("; ".join(_said(each.job)), 400))
        for each in problems.remarks(result)
    ]
    yield Table("Skips and notes", ("Status", "Jobs", "Why"), notes)


def _builds(jobs: Sequence[JobResult]) -> Table:
    columns = sorted({job.arch or "" for job in jobs}, key=archs.order)
    rows = [
        [code(label), *(_status(row[arch].status) if arch in row else "" for arch in columns)]
        for label, row in formatting.by_name_and_arch(jobs).items()
    ]
    return Table("Builds", ["File", *(code(arch) or "any" for arch in columns)], rows)


def _kernels(result: RunResult, jobs: Sequence[JobResult]) -> Table:
    gpus = {target.name: formatting.hardware(target) for target in result.targets}
    timed = ("Median", "Min", "Max", "Noise") if any(job.benchmarks for job in jobs) else ()
    rows = []
    for job in jobs:
        status = _status(job.status) + (", unchecked" if job.checked is False else "")
        built = "cached" if job.cached else formatting.duration(job.compile_seconds)
        timings = {
            each.name: formatting.timing_cells(each) for each in formatting.timings_of(job)
        } or {"": {}}
        for name, cells in timings.items():
            label = code(job.name) + (f" {code(name)}" if len(timings) > 1 else "")
            figures = (cells.get(heading, "-") for heading in timed)
            rows.append([label, code(job.target), code(gpus[job.target]), status, *figures, built])
    headings = ("File", "Target", "GPU", "Status", *timed, "Compile")
    return Table("Kernels", headings, rows, len(timed) + 1)


def _suites(jobs: Sequence[JobResult]) -> Table:
    rows = [
        [
            *(code(leg), code(target), _status(formatting.worst(own))),
            *(f"{len(own):,}", *formatting.suite_cells(own).values()),
        ]
        for (leg, target), own in formatting.suite_legs(jobs).items()
    ]
    headings = ("Suite", "Target", "Status", *formatting.SUITE_FIGURES)
    return Table("Suites", headings, rows, len(formatting.SUITE_FIGURES))


def _benchmarks(compared: Sequence[changes.Compared], last_heading: str) -> Table:
    rows = [
        [
            _CHANGE_MARKS.get(each.verdict, "") + each.label,
            f"{code(each.job.name)} {code(each.benchmark.name)}",
            code(each.job.target),
            *(code(cell) if each.benchmark.unit else cell for cell in each.cells.values()),
            code(each.remark, 400),
        ]
        for each in compared
    ]
    headings = ("Verdict", "Benchmark", "Target", *changes.FIGURES, last_heading)
    return Table("Benchmarks against the base", headings, rows)


def _metrics(jobs: Sequence[JobResult]) -> Table:
    rows = [
        [code(job.name), code(each.name), code(job.target), code(formatting.reading(each))]
        for job in jobs
        for each in job.benchmarks
        if not each.verdict
    ]
    return Table("Metrics", ("Suite", "Metric", "Target", "Value"), rows, 1)


def _kernel_changes(result: RunResult) -> Table:
    rows = [
        [
            code(job.name),
            code(each.kernel),
            code(job.arch or ""),
            *changes.kernel_cells(each).values(),
        ]
        for job, each in changes.kernel_changes(result)
    ]
    headings = ("File", "Kernel", "Arch", *changes.RESOURCE_FIGURES)
    return Table("Resources against the base", headings, rows, len(changes.RESOURCE_FIGURES))


def _resources(jobs: Sequence[JobResult]) -> Table:
    every = [(job, kernel) for job in jobs for kernel in job.resources or ()]
    every.sort(key=lambda pair: (not pair[1].spill_bytes, pair[0].name, pair[1].kernel))
    rows = [
        [code(job.name), code(each.kernel), code(job.arch or ""), *cells.values()]
        for job, each in every
        for cells in [formatting.resource_cells(each)]
    ]
    headings = ("File", "Kernel", "Arch", *formatting.RESOURCE_FIGURES)
    return Table("Resources", headings, rows, len(formatting.RESOURCE_FIGURES))


def _said(job: JobResult) -> list[str]:
    return list(filter(None, (job.message, *job.notes)))


def _status(status: Status, emphasis: str = "") -> str:
    return f"{_MARKS[status]} {emphasis}{status.replace('_', ' ')}{emphasis}"
