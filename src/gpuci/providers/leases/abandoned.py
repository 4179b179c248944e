"""Releases what an earlier run left when it and its reaper died together."""

import contextlib
from pathlib import Path

from gpuci.config.targets import LeasedTarget
from gpuci.errors import TargetError
from gpuci.providers.leases.ledger import Entry, entry_folders
from gpuci.providers.leases.release import look_up, release_entry
from gpuci.providers.leases.usage import Usage
from gpuci.providers.registry import borrowed_site


async def release_abandoned(target: LeasedTarget, usage: Usage) -> None:
    """Only this target's, since the run is sure to have the credentials for no other."""
    for folder in entry_folders():
        try:
            if await _release(folder, target):
                usage.warn(f"released {folder.name}, which an earlier run had left")
        except (TargetError, OSError) as error:
            usage.warn(f"an earlier run may have left {folder.name}: {error}")


async def _release(folder: Path, target: LeasedTarget) -> bool:
    try:
        entry = Entry.take_over(folder)
    except BlockingIOError:  # its run is alive
        return False
    if not entry:
        return False
    with contextlib.closing(entry):
        record = entry.record
        if any(record.settings.get(key) != getattr(target, key) for key in ("name", "provider")):
            return False
        async with borrowed_site(record.target) as site:
            await look_up(site, entry.name, record)
            # With another account's key all would seem gone, so the record then stays for `gc`.
            is_there = any([await site.look(thing) for thing in record.things])
            return is_there and bool(await release_entry(site, entry))
