"""Finds what runs have left behind, and removes it. It goes by the ledger, and then by names."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from gpuci.config.providers import MODELS
from gpuci.config.targets import LeasedTarget, Target
from gpuci.errors import TargetError
from gpuci.providers.leases.gc_containers import list_containers, remove_container
from gpuci.providers.leases.ledger import Entry, Record, entry_folders
from gpuci.providers.leases.leftover import Leftover, Sweep
from gpuci.providers.leases.provider import Site, Thing, persist
from gpuci.providers.leases.release import look_up, release, release_entry
from gpuci.providers.registry import borrowed_site
from gpuci.worker.names import expiry_of

# The computer that chose a name has a clock of its own.
_CLOCK_SKEW_SECONDS = 300
_ACCOUNTS = {
    "RUNPOD_API_KEY": "runpod",
    "LAMBDA_API_KEY": "lambdalabs",
    "VASTAI_API_KEY": "vastai",
    "VAST_API_KEY": "vastai",
    "BREV_TOKEN": "brev",
    "BREV_API_KEY": "brev",
}
# Targets that agree on these see the same things.
_WHERE = ("provider", "host", "user", "port", "context", "namespace")

FolderSweep = Callable[[Target, bool], Awaitable[list[Leftover]]]


def accounts_in_environment() -> list[Target]:
    providers = (provider for name, provider in _ACCOUNTS.items() if os.environ.get(name))
    return [MODELS[provider](name=provider, provider=provider) for provider in providers]


class Sweeper:
    def __init__(self, removes: bool, sweep_folders: FolderSweep) -> None:
        self._removes, self._folders_on, self.sweep = removes, sweep_folders, Sweep()
        # The names that the ledger has, and whether each one's run is still going.
        self._recorded: dict[str, bool] = {}

    async def run(self, targets: Sequence[Target], engines: Sequence[str], only: bool) -> None:
        """With `only`, it leaves alone what the ledger has of other targets."""
        names = {target.name for target in targets} if only else None
        await asyncio.gather(*(self._sweep_entry(folder, names) for folder in entry_folders()))
        places = {tuple(getattr(t, key, None) for key in _WHERE): t for t in reversed(targets)}
        work = []
        for target in reversed(places.values()):
            if isinstance(target, LeasedTarget):
                work.append(self._try(target.name, self._sweep_site(target)))
            elif target.provider in ("local", "ssh"):
                work.append(self._try(target.name, self._sweep_host(target, engines)))
            else:
                continue
            self.sweep.searched.append(target.name)
        await asyncio.gather(*work)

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
        if not (record.things or record.unanswered):
            return
        async with borrowed_site(target) as site:
            await persist(lambda: look_up(site, entry.name, record))
            there = [thing for thing in record.things if await _exists(site, thing)]
            found = {thing: self._note(target, thing, "its run has ended") for thing in there}
            self._recorded[entry.name] = False
            # With another account's key, all would seem gone.
            if self._removes and (there or _is_expired(entry.name)):
                for thing in await release_entry(site, entry):
                    if thing in found:
                        found[thing].is_removed = True

    async def _sweep_site(self, target: LeasedTarget) -> None:
        async def remove(thing: Thing, leftover: Leftover) -> None:
            await release(site, thing.name, Record(settings={}, things=[thing]))
            leftover.is_removed = True

        async with borrowed_site(target) as site:
            removals = []
            for thing in await persist(site.things):
                is_listed = any(
                    each.name == thing.name and each.kind == thing.kind for each in self.sweep.found
                )
                if expiry_of(thing.name) and not is_listed:
                    leftover = self._note(target, thing, self._cause(thing.name))
                    if leftover.cause and self._removes:
                        removals.append(self._try(target.name, remove(thing, leftover)))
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
                leftover = self._note(target, Thing("container", name, name), cause)
                if cause and self._removes:
                    await remove_container(target, container)
                    leftover.is_removed = True

    def _cause(self, name: str) -> str | None:
        if name in self._recorded:
            return None if self._recorded[name] else "its run has ended"
        return "it has expired" if _is_expired(name) else None

    def _note(self, target: Target, thing: Thing, cause: str | None) -> Leftover:
        expires = expiry_of(thing.name) or 0
        self.sweep.found.append(Leftover(target.name, thing.kind, thing.name, cause, expires))
        return self.sweep.found[-1]


def _is_expired(name: str) -> bool:
    return time.time() > (expiry_of(name) or 0) + _CLOCK_SKEW_SECONDS


async def _exists(site: Site, thing: Thing) -> bool:
    return bool(await persist(lambda: site.look(thing)))
