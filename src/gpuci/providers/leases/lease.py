"""One request for a machine: its name, and the only way to create a resource under that name."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Protocol

from gpuci.errors import TargetError
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.providers.leases.ledger import Entry
from gpuci.providers.leases.resource import Resource
from gpuci.providers.leases.usage import Usage
from gpuci.results.model import MachineResult
from gpuci.util.waiting import polls


class Inventory(Protocol):
    """The part of a Provider that a lease needs."""

    kind: str
    lag_seconds: float
    answer_seconds: float

    async def resources(self) -> Sequence[Resource]: ...


class Lease:
    def __init__(self, provider: Inventory, entry: Entry, expires: float, usage: Usage) -> None:
        self._provider, self._entry, self._expires = provider, entry, expires
        self.name, self.usage = entry.name, usage
        self.machine: MachineResult | None = None
        self.offer: Hashable = None

    @property
    def seconds_left(self) -> int:
        """For a deadline at the provider, which holds even if this computer is lost."""
        return max(round(self._expires - time.time()), 1)

    async def create(self, kind: str, request: Callable[[], Awaitable[str]]) -> Resource:
        """Records the request in the ledger, then sends it once. `request` returns the new id."""
        record = self._entry.record
        record.unanswered[kind] = time.time()
        self._entry.save()
        try:
            record.resources.append(Resource(kind, self.name, await request()))
            asked = record.unanswered.pop(kind)
            if self._provider.lag_seconds and kind == self._provider.kind:
                record.unseen[kind] = asked
        except RequestRejected:
            del record.unanswered[kind]
            raise
        except OutcomeUnknown as error:
            await self._find(kind, error)
        self._entry.save()
        return record.resources[-1]

    def note_seen(self, resource: Resource) -> None:
        if self._entry.record.unseen.pop(resource.kind, None):
            self._entry.save()

    def start_meter(self, kind: str | None, price: float | None = None) -> None:
        self.machine = self.usage.start(self.name, kind, price)

    def stop_meter(self, existed: bool = True) -> None:
        if self.machine:
            self.usage.stop(self.machine, existed)
            self.machine = None

    async def _find(self, kind: str, error: OutcomeUnknown) -> None:
        self.usage.tell(f"{error}. Looking for {self.name}")
        record, until = self._entry.record, time.monotonic() + self._provider.answer_seconds
        async for _ in polls():
            with contextlib.suppress(OutcomeUnknown):
                await record.look_up(self.name, self._provider.resources)
            if kind not in record.unanswered:
                return
            if time.monotonic() > until:
                raise TargetError(
                    f"{error}, and no {kind} has shown up. "
                    "gpuci does not ask again, since that could make two"
                )
