"""How each kernel's memory counts differ from the base's, and which lines are to blame."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from gpuci.results.model import Counts, JobResult, KernelCounts, LineCounts

C = TypeVar("C", bound=Counts)
Cost = Literal["sectors", "bank_conflicts"]

_REQUESTS: dict[Cost, str] = {"sectors": "global_requests", "bank_conflicts": "shared_requests"}
_FIGURES = (*_REQUESTS, *_REQUESTS.values())


class Rise(NamedTuple):
    """A rise in the cost of one request."""

    cost: Cost
    before: float
    after: float


@dataclass(frozen=True)
class LineChange:
    # None if the line replaced no single line of the base's.
    before: LineCounts | None
    after: LineCounts
    rises: list[Rise]

    @property
    def waste(self) -> float:
        """The sectors and conflicts that the line would not have at the base's cost per request."""
        return sum(
            (each.after - each.before) * getattr(self.after, _REQUESTS[each.cost])
            for each in self.rises
        )


@dataclass(frozen=True)
class CountChange:
    kernel: str
    # None for a kernel that is new, or has been removed.
    before: KernelCounts | None
    after: KernelCounts | None
    # The head's lines that differ, worst first.
    lines: list[LineChange]

    @property
    def is_worse(self) -> bool:
        return any(each.rises for each in self.lines)

    @property
    def badness(self) -> tuple[float, int]:
        """A request that costs more is worse than more requests."""
        grown = _growth(self.before, self.after) if self.before and self.after else 0
        return sum(each.waste for each in self.lines), grown


def per_request(counts: Counts, cost: Cost) -> float | None:
    """Rounded as reports show it. None if the count is left out, or there was no request."""
    total, requests = getattr(counts, cost), getattr(counts, _REQUESTS[cost])
    return round(total / requests, 2) if requests and total is not None else None


def was_compared(job: JobResult) -> bool:
    base = job.base
    return bool(base and job.counts and (base.counts is not None or base.state == "identical"))


def count_changes(job: JobResult) -> list[CountChange]:
    """Only for the kernels whose counts differ."""
    if not job.base or job.base.counts is None or job.counts is None:
        return []
    pairs, removed, new = _paired(job.base.counts, job.counts, lambda each: each.kernel)
    changes = [
        CountChange(after.kernel, before, after, lines)
        for before, after in pairs
        if (lines := _line_changes(before, after, job)) or _figures(before) != _figures(after)
    ]
    changes += [CountChange(each.kernel, None, each, []) for each in new]
    return changes + [CountChange(each.kernel, each, None, []) for each in removed]


def _line_changes(before: KernelCounts, after: KernelCounts, job: JobResult) -> list[LineChange]:
    def text(line: LineCounts) -> Hashable:
        """Line numbers shift from commit to commit."""
        is_renamed = job.base and job.base.name and line.file == job.base.name
        return job.file if is_renamed else line.file, line.source or line.line

    _, gone, new = _paired(before.lines, after.lines, lambda line: (text(line), _figures(line)))
    pairs, gone, new = _paired(gone, new, text)
    _, gone, new = _paired(gone, new, _figures)  # reworded or moved, to no effect
    if len(gone) == len(new):  # edited in place
        pairs, new = [*pairs, *zip(_in_order(gone), _in_order(new), strict=True)], []
    changes = [LineChange(old, line, list(_rises(old, line))) for old, line in pairs]
    # Unpaired lines are compared with the lines that they replaced, or else with the old kernel.
    standard = _total(gone) if gone else before
    risen = {each.cost for each in _rises(standard, _total(new))}
    changes += [
        LineChange(None, line, [each for each in _rises(standard, line) if each.cost in risen])
        for line in new
    ]
    return sorted(changes, key=lambda each: -each.waste)


def _paired(
    old: Iterable[C], new: Iterable[C], key: Callable[[C], Hashable]
) -> tuple[list[tuple[C, C]], list[C], list[C]]:
    """Returns the pairs that share a key, then the unpaired old items, then the unpaired new."""
    waiting = defaultdict[Hashable, deque[C]](deque)
    for each in old:
        waiting[key(each)].append(each)
    pairs, unpaired = [], []
    for each in new:
        if queue := waiting[key(each)]:
            pairs.append((queue.popleft(), each))
        else:
            unpaired.append(each)
    return pairs, [each for queue in waiting.values() for each in queue], unpaired


def _in_order(lines: Iterable[LineCounts]) -> list[LineCounts]:
    return sorted(lines, key=lambda each: (each.file or "", each.line or 0))


def _rises(before: Counts, after: Counts) -> Iterator[Rise]:
    for cost in _REQUESTS:
        old, new = per_request(before, cost), per_request(after, cost)
        if cost == "bank_conflicts" and before.bank_conflicts == 0:
            old = 0  # even with no request, since none is what a request should have
        if old is not None and new is not None and new > old:
            yield Rise(cost, old, new)


def _total(lines: Sequence[LineCounts]) -> Counts:
    columns = {name: [getattr(line, name) for line in lines] for name in _FIGURES}
    return Counts.model_validate({k: sum(v) for k, v in columns.items() if None not in v})


def _growth(before: Counts, after: Counts) -> int:
    pairs = ((getattr(before, cost), getattr(after, cost)) for cost in _REQUESTS)
    return sum(new - old for old, new in pairs if old is not None and new is not None)


def _figures(counts: Counts) -> tuple[int | None, ...]:
    return tuple(getattr(counts, name) for name in _FIGURES)
