"""Memory counts, and how they differ from the base's."""

from collections.abc import Iterator, Mapping, Sequence

from gpuci.compare.counts import CountChange, LineChange, count_changes, per_request
from gpuci.reports.document import Cell, Content, Own, Row, Section, Table
from gpuci.reports.formatting import before_and_after
from gpuci.results.model import Counts, JobResult, KernelCounts, LineCounts, RunResult
from gpuci.util.text import one_line, plural

_MEANING = Own("A request is one access by one warp. These are counts, not times.")
_FIGURES = ("Requests", "Sectors", "Sectors a request", "Shared requests", "Bank conflicts")
_HEADINGS = ("Kernel and line", "Source", *_FIGURES)
_LEFT_OUT = "left out"
_COSTS = {"sectors": "Sectors a request", "bank_conflicts": "Bank conflicts"}


def sections(result: RunResult) -> Iterator[Section]:
    rows = []
    for job in result.jobs:
        for kernel in job.counts or ():
            lines = [_row(job, kernel, line, _figures(line)) for line in kernel.lines]
            rows.append(_row(job, kernel, kernel, _figures(kernel), lines))
    table = Table(_HEADINGS, rows, _FIGURES, ("Source",))
    yield Section("counts", "Memory counts", tables=[table], notes=[_MEANING])


def changes_table(result: RunResult) -> Table:
    """Each kernel that differs from the base's, and under it the lines that are to blame."""
    rows = [_changed_kernel(job, change) for job, change in _changes(result)]
    notes: list[Content] = [
        [Cell(_where(line), "place"), Own(": "), Cell(Own("warning"), "warning"), Own(": "), text]
        for _, line, text in rises(result)
    ]
    title = "Memory counts against the base"
    return Table(_HEADINGS, rows, _FIGURES, ("Source",), (), title, notes, leading=len(rows))


def tally(result: RunResult) -> list[str]:
    """In gpuci's own words."""
    every = {(job.name, each.kernel): each for job, each in _changes(result)}
    worse = sum(each.is_worse for each in every.values())
    numbers = {"worse": worse, "other": len(every) - worse}
    return [f"{plural(n, 'kernel')} with {word} memory counts" for word, n in numbers.items() if n]


def rises(result: RunResult) -> Iterator[tuple[JobResult, LineCounts, str]]:
    """Each line whose requests cost more than in the base, with a sentence that says so."""
    for job, change in _changes(result):
        for line in change.lines:
            if line.rises:
                yield job, line.after, f"in {change.kernel}, {_say_rises(line)}"


def _changes(result: RunResult) -> list[tuple[JobResult, CountChange]]:
    """The worst first."""
    pairs = [(job, change) for job in result.jobs for change in count_changes(job)]
    return sorted(pairs, key=lambda pair: pair[1].badness, reverse=True)


def _changed_kernel(job: JobResult, change: CountChange) -> Row:
    kernel = change.after or change.before
    assert kernel
    lines = []
    for line in change.lines:
        old, new = _figures(line.before or line.after), _figures(line.after)
        worse = [_COSTS[each.cost] for each in line.rises]
        lines.append(_row(job, kernel, line.after, before_and_after(old, new, worse)))
    before, after = (_figures(each) if each else None for each in (change.before, change.after))
    return _row(job, kernel, kernel, before_and_after(before, after), lines)


def _row(
    job: JobResult,
    kernel: KernelCounts,
    counts: Counts,
    figures: Mapping[str, Content],
    lines: Sequence[Row] = (),
) -> Row:
    """`counts` is either the kernel itself or one of its lines."""
    if isinstance(counts, LineCounts):
        label, about = _where(counts), one_line(counts.source or "", 120)
    else:
        launches = "1 launch" if kernel.launches == 1 else f"{kernel.launches:,} launches"
        label, about = kernel.kernel, f"{job.name} on {job.target}, {launches}"
        about += ";" if counts.left_out else ""
    why = [Own(" "), f"{_LEFT_OUT}: {counts.left_out}"] if counts.left_out else []
    values: dict[str, Content] = {"Kernel and line": label, "Source": [about, *why], **figures}
    return Row(values, [job], kernel.kernel, lines)


def _where(line: LineCounts) -> str:
    return f"{line.file}:{line.line}" if line.file and line.line else line.file or "elsewhere"


def _say_rises(line: LineChange) -> str:
    return ", and ".join(
        f"{each.cost.replace('_', ' ')} a request rose from {_rate(each.before)} "
        f"to {_rate(each.after)}"
        for each in line.rises
    )


def _figures(counts: Counts) -> dict[str, Own]:
    totals = counts.global_requests, counts.sectors, counts.shared_requests, counts.bank_conflicts
    requests, sectors, shared, conflicts = (_LEFT_OUT if n is None else f"{n:,}" for n in totals)
    rate = per_request(counts, "sectors")
    without_rate = "-" if counts.global_requests == 0 else _LEFT_OUT
    texts = requests, sectors, without_rate if rate is None else _rate(rate), shared, conflicts
    return dict(zip(_FIGURES, map(Own, texts), strict=True))


def _rate(value: float) -> str:
    return f"{value:.2f}".rstrip("0").removesuffix(".")
