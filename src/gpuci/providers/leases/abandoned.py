"""Releases what an earlier run left when it and its reaper died together."""

import contextlib
from pathlib import Path

from gpuci.config.targets import LeasedTarget
from gpuci.errors import TargetError
from gpuci.providers.leases.ledger import Entry, entry_folders
from gpuci.providers.leases.provider import open_provider
from gpuci.providers.leases.release import release_entry
from gpuci.providers.leases.usage import Usage


async def release_abandoned(target: LeasedTarget, usage: Usage) -> None:
    """Releases only this target's entries. The run may lack the credentials for any other."""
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
        async with open_provider(record.target) as provider:
            await record.look_up(entry.name, provider.resources)
            # With another account's key all would seem gone, so the record stays for `gc`.
            exists = any([await provider.status(resource) for resource in record.resources])
            return exists and bool(await release_entry(provider, entry))
