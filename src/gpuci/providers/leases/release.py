"""Removes what a record names, and looks until it is gone."""

import asyncio
import contextlib
import time

from gpuci.errors import GpuciError, TargetError
from gpuci.providers.leases.ledger import Entry, Record
from gpuci.providers.leases.provider import Site, Thing
from gpuci.util.waiting import polls
from gpuci.worker.names import expiry_of


class StillThere(TargetError):
    def __init__(self, message: str, is_leaving: bool) -> None:
        super().__init__(message)
        self.is_leaving = is_leaving


async def look_up(site: Site, name: str, record: Record) -> None:
    """Adds what a request with no clear answer has made."""
    for thing in await site.things() if record.unanswered else ():
        if thing.name == name and thing.kind in record.unanswered and thing not in record.things:
            record.things.append(thing)
    for thing in record.things:
        record.unanswered.pop(thing.kind, None)


async def release(site: Site, name: str, record: Record) -> list[Thing]:
    """Returns what it removed. What never showed up stays in `record.unanswered`."""
    removed, leaving, trouble = list[Thing](), set[Thing](), ""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(site.release_seconds):
            async for _ in polls():
                try:
                    looked_at = time.time()
                    await look_up(site, name, record)
                except TargetError as error:
                    looked_at, trouble = 0, str(error)
                for thing in record.things[::-1]:  # a machine before its key
                    try:
                        if await _remove(site, record, thing, leaving):
                            record.things.remove(thing)
                            removed.append(thing)
                    except TargetError as error:
                        trouble = str(error)
                is_overdue = looked_at > _last_chance(site, record)
                if not record.things and (is_overdue or not record.unanswered):
                    return removed
    is_leaving = not record.unanswered and leaving.issuperset(record.things)
    what = " and ".join(thing.kind for thing in record.things) or site.kind
    if is_leaving:
        raise StillThere(f"{what} {name} is still shutting down. `gpuci gc` will tell", True)
    cause = trouble or "it is still listed"
    raise StillThere(f"{what} {name} may be left: {cause}. Run `gpuci gc --remove`", False)


async def release_entry(site: Site, entry: Entry) -> list[Thing]:
    try:
        removed = await release(site, entry.name, entry.record)
        if time.time() > (expiry_of(entry.name) or 0):  # from now on, its name is enough
            entry.record.unanswered.clear()
        return removed
    finally:
        with contextlib.suppress(GpuciError):  # the older record names no less
            entry.save()


def _last_chance(site: Site, record: Record) -> float:
    """Until then, what was asked for may yet show up."""
    return max(record.unanswered.values(), default=0) + 2 * site.answer_seconds


async def _remove(site: Site, record: Record, thing: Thing, leaving: set[Thing]) -> bool:
    with contextlib.suppress(TargetError):
        if thing.kind in record.unseen and await site.look(thing):
            del record.unseen[thing.kind]
    if thing not in leaving:
        await site.remove(thing)
    state = await site.look(thing)
    (leaving.add if state and state.is_leaving else leaving.discard)(thing)
    # What has never been seen may be missing only because it is new.
    if (asked := record.unseen.pop(thing.kind, None)) and not state:
        record.unanswered[thing.kind] = asked
    return not state
