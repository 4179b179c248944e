"""Removes the resources that a record names, and checks until they are gone."""

import asyncio
import contextlib
import time

from gpuci.config.targets import LeasedTarget
from gpuci.errors import GpuciError, TargetError
from gpuci.providers.leases.ledger import Entry, Record, Resource, entry_folders
from gpuci.providers.leases.provider import Provider, open_provider
from gpuci.providers.leases.usage import Usage
from gpuci.util.waiting import polls
from gpuci.worker.names import expiry_of


class NotReleased(TargetError):
    def __init__(self, message: str, is_leaving: bool) -> None:
        super().__init__(message)
        self.is_leaving = is_leaving


async def release(provider: Provider, name: str, record: Record) -> list[Resource]:
    """Returns the removed resources. One that never showed up stays in `record.unanswered`."""
    removed, leaving, last_error = list[Resource](), set[Resource](), ""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(provider.release_seconds):
            async for _ in polls():
                try:
                    listed_at = time.time()
                    await record.look_up(name, provider.resources)
                except TargetError as error:
                    listed_at, last_error = 0, str(error)
                for resource in record.resources[::-1]:  # a machine before its key
                    try:
                        if await _remove(provider, record, resource, leaving):
                            record.resources.remove(resource)
                            removed.append(resource)
                    except TargetError as error:
                        last_error = str(error)
                is_overdue = listed_at > _latest_arrival(provider, record)
                if not record.resources and (is_overdue or not record.unanswered):
                    return removed
    is_leaving = not record.unanswered and leaving.issuperset(record.resources)
    what = " and ".join(resource.kind for resource in record.resources) or provider.kind
    if is_leaving:
        raise NotReleased(f"{what} {name} is still shutting down. `gpuci gc` will tell", True)
    cause = last_error or "it is still listed"
    raise NotReleased(f"{what} {name} may be left: {cause}. Run `gpuci gc --remove`", False)


async def release_entry(provider: Provider, entry: Entry) -> list[Resource]:
    try:
        removed = await release(provider, entry.name, entry.record)
        if time.time() > (expiry_of(entry.name) or 0):  # `gc` now knows it by its name
            entry.record.unanswered.clear()
        return removed
    finally:
        with contextlib.suppress(GpuciError):  # the saved record still names every resource
            entry.save()


async def release_abandoned(target: LeasedTarget, usage: Usage) -> None:
    """Releases what an earlier run left when it and its reaper died together.

    It takes only this target's entries, since the run may lack the credentials for any other.
    """
    for folder in entry_folders():
        try:
            if entry := Entry.take_over(folder):
                with contextlib.closing(entry):
                    if await _release_if_ours(entry, target):
                        usage.warn(f"released {folder.name}, which an earlier run had left")
        except BlockingIOError:
            pass  # its run is alive
        except (TargetError, OSError) as error:
            usage.warn(f"an earlier run may have left {folder.name}: {error}")


async def _release_if_ours(entry: Entry, target: LeasedTarget) -> bool:
    record = entry.record
    if any(record.settings.get(key) != getattr(target, key) for key in ("name", "provider")):
        return False
    async with open_provider(record.target) as provider:
        await record.look_up(entry.name, provider.resources)
        # With another account's key all would seem gone, so the record stays for `gc`.
        exists = any([await provider.status(resource) for resource in record.resources])
        return exists and bool(await release_entry(provider, entry))


def _latest_arrival(provider: Provider, record: Record) -> float:
    """Until this time, an unanswered request may still create its resource."""
    return max(record.unanswered.values(), default=0) + 2 * provider.answer_seconds


async def _remove(
    provider: Provider, record: Record, resource: Resource, leaving: set[Resource]
) -> bool:
    with contextlib.suppress(TargetError):
        if resource.kind in record.unseen and await provider.status(resource):
            del record.unseen[resource.kind]
    if resource not in leaving:
        await provider.remove(resource)
    state = await provider.status(resource)
    (leaving.add if state and state.is_leaving else leaving.discard)(resource)
    # A resource that was never reported may be missing only because it is new.
    if (asked := record.unseen.pop(resource.kind, None)) and not state:
        record.unanswered[resource.kind] = asked
    return not state
