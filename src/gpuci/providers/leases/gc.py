"""Finds what runs have left behind, first in the ledger and then by name, and removes it."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

from gpuci.config.targets import LeasedTarget, Target, model_of
from gpuci.errors import TargetError
from gpuci.provider_specs import PROVIDERS
from gpuci.providers.errors import retry
from gpuci.providers.leases.gc_containers import list_containers, remove_container
from gpuci.providers.leases.ledger import Entry, Record, Resource, entry_folders
from gpuci.providers.leases.leftover import Leftover, Sweep
from gpuci.providers.leases.provider import open_provider
from gpuci.providers.leases.release import release, release_entry
from gpuci.worker.names import expiry_of

# The computer that chose a name may have a different clock.
_CLOCK_SKEW_SECONDS = 300

FolderSweep = Callable[[Target, bool], Awaitable[list[Leftover]]]


def accounts_in_environment() -> list[Target]:
    return [
        model_of(name)(name=name, provider=name)
        for name, spec in PROVIDERS.items()
        if spec.provider and any(map(os.environ.get, spec.credentials))
    ]


class Sweeper:
    def __init__(self, removes: bool, sweep_folders: FolderSweep) -> None:
        self._removes, self._folders_on, self.sweep = removes, sweep_folders, Sweep()
        # The names that the ledger has, and whether each one's run is still going.
        self._recorded: dict[str, bool] = {}

    async def run(self, targets: Sequence[Target], engines: Sequence[str], only: bool) -> None:
        """With `only`, ledger entries of other targets are left alone."""
        names = {target.name for target in targets} if only else None
        await asyncio.gather(*(self._sweep_entry(folder, names) for folder in entry_folders()))
        places = {_address(target): target for target in reversed(targets)}
        work = []
        for target in reversed(places.values()):
            if isinstance(target, LeasedTarget):
                work.append((target.name, self._sweep_provider(target)))
            elif target.provider in ("local", "ssh"):
                work.append((target.name, self._sweep_host(target, engines)))
        self.sweep.searched += [name for name, _ in work]
        await asyncio.gather(*(self._try(name, each) for name, each in work))

    async def _try(self, target: str, work: Awaitable[None]) -> None:
        try:
            await work
        except (TargetError, OSError) as error:
            self.sweep.errors.append(f"target {target}: {error}")

    async def _sweep_entry(self, folder: Path, names: set[str] | None) -> None:
        try:
            entry = Entry.take_over(folder)
        except BlockingIOError:
            self._recorded[folder.name] = True
            return
        if entry:
            with contextlib.closing(entry):
                if names is None or entry.record.target.name in names:
                    await self._try(entry.record.target.name, self._sweep_record(entry))

    async def _sweep_record(self, entry: Entry) -> None:
        target, record = entry.record.target, entry.record
        if not (record.resources or record.unanswered):
            return
        async with open_provider(target) as provider:
            await retry(lambda: record.look_up(entry.name, provider.resources))
            existing = [r for r in record.resources if await retry(partial(provider.status, r))]
            found = {each: self._note(target, each, "its run has ended") for each in existing}
            self._recorded[entry.name] = False
            # With another account's key, every resource would seem gone.
            if self._removes and (existing or _is_expired(entry.name)):
                for resource in await release_entry(provider, entry):
                    if resource in found:
                        found[resource].is_removed = True

    async def _sweep_provider(self, target: LeasedTarget) -> None:
        async def remove(resource: Resource, leftover: Leftover) -> None:
            await release(provider, resource.name, Record(settings={}, resources=[resource]))
            leftover.is_removed = True

        async with open_provider(target) as provider:
            removals = []
            for resource in await retry(provider.resources):
                listed = {(each.kind, each.name) for each in self.sweep.found}
                if expiry_of(resource.name) and (resource.kind, resource.name) not in listed:
                    leftover = self._note(target, resource, self._cause(resource.name))
                    if leftover.cause and self._removes:
                        removals.append(self._try(target.name, remove(resource, leftover)))
            await asyncio.gather(*removals)

    async def _sweep_host(self, target: Target, engines: Sequence[str]) -> None:
        folders = await self._folders_on(target, self._removes)
        self.sweep.found += folders
        for each in folders if self._removes else ():
            if not each.is_removed:
                self.sweep.errors.append(f"target {target.name}: {each.name} could not be removed")
        for container in await list_containers(target, engines):
            if expiry_of(name := container.name):
                cause = "it has ended" if container.has_ended else self._cause(name)
                leftover = self._note(target, Resource("container", name, name), cause)
                if cause and self._removes:
                    await remove_container(target, container)
                    leftover.is_removed = True

    def _cause(self, name: str) -> str | None:
        if name in self._recorded:
            return None if self._recorded[name] else "its run has ended"
        return "it has expired" if _is_expired(name) else None

    def _note(self, target: Target, resource: Resource, cause: str | None) -> Leftover:
        expires = expiry_of(resource.name) or 0
        self.sweep.found.append(Leftover(target.name, resource.kind, resource.name, cause, expires))
        return self.sweep.found[-1]


def _address(target: Target) -> tuple[object, ...]:
    return target.provider, *(getattr(target, key) for key in target.address_keys)


def _is_expired(name: str) -> bool:
    return time.time() > (expiry_of(name) or 0) + _CLOCK_SKEW_SECONDS
