"""What every report says of memory counts, and of how they differ from the base's."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpuci.compare.counts import CountChange, LineChange, count_changes, per_request
from gpuci.reports.formatting import before_and_after, plural
from gpuci.results.model import Counts, JobResult, KernelCounts, LineCounts, RunResult
from gpuci.util.text import one_line

TITLE = "Memory counts"
MEANING = "A request is one access by one warp. These are counts, not times."
FIGURES = ("Requests", "Sectors", "Sectors a request", "Shared requests", "Bank conflicts")
_LEFT_OUT = "left out"
_COSTS = {"sectors": "Sectors a request", "bank_conflicts": "Bank conflicts"}


@dataclass(frozen=True)
class Row:
    """A kernel's totals, or one of its lines."""

    job: JobResult
    kernel: str
    counts: Counts
    cells: dict[str, str]
    # The headings of the figures that got worse.
    worse: frozenset[str] = frozenset()

    @property
    def line(self) -> LineCounts | None:
        return self.counts if isinstance(self.counts, LineCounts) else None

    @property
    def label(self) -> str:
        return where(self.line) if self.line else self.kernel

    @property
    def about(self) -> str:
        """A line's source, or how often a kernel ran."""
        if isinstance(self.counts, KernelCounts):
            return "1 launch" if self.counts.launches == 1 else f"{self.counts.launches:,} launches"
        return one_line((self.line and self.line.source) or "", 120)

    @property
    def left_out(self) -> str:
        return f"{_LEFT_OUT}: {self.counts.left_out}" if self.counts.left_out else ""


def where(line: LineCounts) -> str:
    return f"{line.file}:{line.line}" if line.file and line.line else line.file or "elsewhere"


def rows(job: JobResult) -> list[Row]:
    return [
        Row(job, kernel.kernel, each, _cells(each))
        for kernel in job.counts or ()
        for each in (kernel, *kernel.lines)
    ]


def changes(result: RunResult) -> list[tuple[JobResult, CountChange]]:
    """The worst first."""
    pairs = [(job, change) for job in result.jobs for change in count_changes(job)]
    return sorted(pairs, key=lambda pair: pair[1].badness, reverse=True)


def changed_rows(result: RunResult, arrow: str = "→") -> list[Row]:
    """Each kernel that differs, and under it the lines that are to blame."""
    found = []
    for job, change in changes(result):
        counts = change.after or change.before
        assert counts
        cells = _both_cells(change.before, change.after, arrow)
        found.append(Row(job, change.kernel, counts, cells))
        for line in change.lines:
            cells = _both_cells(line.before or line.after, line.after, arrow)
            worse = frozenset(_COSTS[each.cost] for each in line.rises)
            found.append(Row(job, change.kernel, line.after, cells, worse))
    return found


def tally(result: RunResult) -> list[str]:
    """It holds nobody's text."""
    every = {(job.name, each.kernel): each for job, each in changes(result)}
    worse = sum(each.is_worse for each in every.values())
    numbers = {"worse": worse, "other": len(every) - worse}
    return [f"{plural(n, 'kernel')} with {word} memory counts" for word, n in numbers.items() if n]


def rises(result: RunResult) -> Iterator[tuple[JobResult, LineCounts, str]]:
    """Each line whose requests cost more than in the base, with a sentence that says so."""
    for job, change in changes(result):
        for line in change.lines:
            if line.rises:
                yield job, line.after, f"in {change.kernel}, {_say_rises(line)}"


def _say_rises(line: LineChange) -> str:
    return ", and ".join(
        f"{each.cost.replace('_', ' ')} a request rose from {_rate(each.before)} "
        f"to {_rate(each.after)}"
        for each in line.rises
    )


def _cells(counts: Counts) -> dict[str, str]:
    requests, sectors, shared, conflicts = (
        _LEFT_OUT if each is None else f"{each:,}"
        for each in (
            *(counts.global_requests, counts.sectors),
            *(counts.shared_requests, counts.bank_conflicts),
        )
    )
    rate = per_request(counts, "sectors")
    without_rate = "-" if counts.global_requests == 0 else _LEFT_OUT
    texts = requests, sectors, without_rate if rate is None else _rate(rate), shared, conflicts
    return dict(zip(FIGURES, texts, strict=True))


def _both_cells(before: Counts | None, after: Counts | None, arrow: str) -> dict[str, str]:
    absent = dict.fromkeys(FIGURES, "none")
    old, new = (_cells(each) if each else absent for each in (before, after))
    return before_and_after(old, new, arrow)


def _rate(value: float) -> str:
    return f"{value:.2f}".rstrip("0").removesuffix(".")
