"""Checks that shards add up to whole runs."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from gpuci.results.model import RunResult, Shard

_NAMED_SHARDS = 8


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def shards_of(result: RunResult) -> list[Shard]:
    """A shard that ran on another GPU, or under another title, does not count as a repeat."""
    if result.merged_from:
        return result.shards or []
    gpus = {target.name: target.gpu for target in result.targets}
    return [
        each.model_copy(
            update={"variant": digest(each.variant, result.title, gpus.get(each.target))}
        )
        for each in result.shards or ()
    ]


def shard_errors(shards: Sequence[Shard]) -> Iterator[str]:
    splits = defaultdict(list)
    for shard in shards:
        splits[shard.target, shard.of, shard.work].append(shard)
    kinds = Counter(target for target, _, _ in splits)
    for (target, _, _), split in splits.items():
        yield from _errors_of(split, has_rivals=kinds[target] > 1)


def _errors_of(split: Sequence[Shard], has_rivals: bool) -> Iterator[str]:
    needed: Sequence[int] = range(1, split[0].of + 1)
    if all(shard.needed is not None for shard in split):
        needed = sorted({number for shard in split for number in shard.needed or ()})
    counts = Counter(shard.number for shard in split)
    runs = Counter((shard.number, shard.variant) for shard in split)

    def named(numbers: Sequence[int]) -> str:
        names = ", ".join(f"{number}/{split[0].of}" for number in numbers[:_NAMED_SHARDS])
        more = " and more" if len(numbers) > _NAMED_SHARDS else ""
        return f"shard{'s' if len(numbers) > 1 else ''} {names}{more} on {split[0].target}"

    absent = (number for number in needed if number not in counts)
    if missing := list(islice(absent, _NAMED_SHARDS + 1)):
        advice = (
            ". Shards add up only if they divide the same jobs, with the same N and options, "
            "--env among them"
        )
        yield f"the result is missing for {named(missing)}{advice if has_rivals else ''}"
    if repeated := sorted({number for (number, _), count in runs.items() if count > 1}):
        yield (
            f"the result is repeated for {named(repeated)}. Keep one of each, "
            "or tell runs that differ apart with --env"
        )
    elif not missing:
        most = max((counts[number] for number in needed), default=0)
        if short := [number for number in needed if counts[number] < most]:
            yield (
                f"another shard has {most} results, and {named(short)} fewer: "
                "one is missing, or repeated"
            )
    for name, numbers in _unmatched_listings(split):
        yield (
            f"{name} listed other items in {named(numbers)} than in another shard, "
            "so some may not have run. Have it list the same items on every machine"
        )


def _unmatched_listings(split: Sequence[Shard]) -> Iterator[tuple[str, list[int]]]:
    """The variants of suites that have a listing which some shards lack."""
    listers = defaultdict[str, dict[str, set[int]]](dict)
    for shard in split:
        for name, listing in shard.listings.items():
            listers[name].setdefault(listing, set()).add(shard.number)
    for name, by_listing in listers.items():
        if lacking := set().union(*by_listing.values()) - min(by_listing.values(), key=len):
            yield name, sorted(lacking)
