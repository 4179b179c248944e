"""Turns what a framework lists into jobs: few enough that starting them costs little."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

from gpuci.suites.frameworks.base import Batch
from gpuci.util.text import one_line

_NAME_CHARACTERS = 400


def as_items(listed: Sequence[Batch], most: int, mask: Callable[[str], str]) -> dict[str, Batch]:
    """Every machine makes the same items from the same listing, whatever the listing's order."""
    items: dict[str, Batch] = {}
    named = [replace(each, name=one_line(mask(each.name), _NAME_CHARACTERS)) for each in listed]
    for batch in map(_joined, _neighbours(sorted(named, key=lambda each: each.name), most)):
        first = batch.name or "unnamed"
        names = chain([first], (f"{first} #{number}" for number in count(2)))
        items[next(name for name in names if name not in items)] = batch
    return items


def _neighbours(batches: Sequence[Batch], most: int) -> Iterator[list[Batch]]:
    """Cuts the list into at most `most` runs, of about the same number of tests."""
    run, size, left = [], 0, sum(each.size for each in batches)
    for place, batch in enumerate(batches, 1):
        run.append(batch)
        size += batch.size
        remaining = len(batches) - place
        if not remaining or (most > 1 and (remaining < most or size * most >= left)):
            yield run
            run, size, left, most = [], 0, left - size, most - 1


def _joined(run: Sequence[Batch]) -> Batch:
    if len(run) == 1:
        return run[0]
    return Batch(
        f"{run[0].name} .. {run[-1].name}",
        [selector for each in run for selector in each.selectors],
        sum(each.size for each in run),
        [test for each in run for test in each.tests],
        any(each.runs_alone for each in run),
    )
