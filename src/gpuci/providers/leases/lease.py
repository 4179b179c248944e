"""One request for a machine: its name, and the one way to create anything under that name."""

import contextlib
import time
from collections.abc import Awaitable, Callable, Hashable

from gpuci.errors import TargetError
from gpuci.providers.leases.ledger import Entry
from gpuci.providers.leases.provider import Refused, Site, Thing, Unclear
from gpuci.providers.leases.release import look_up
from gpuci.providers.leases.usage import Usage
from gpuci.results.model import MachineResult
from gpuci.util.waiting import polls


class Lease:
    def __init__(self, site: Site, entry: Entry, expires: float, usage: Usage) -> None:
        self._site, self._entry, self._expires = site, entry, expires
        self.name, self.usage = entry.name, usage
        self.machine: MachineResult | None = None
        self.offer: Hashable = None

    @property
    def seconds_left(self) -> int:
        """For a deadline at the provider, which holds if this computer does not."""
        return max(round(self._expires - time.time()), 1)

    async def create(self, kind: str, request: Callable[[], Awaitable[str]]) -> Thing:
        """`request` returns the id. It is on record before it is sent, and is never sent twice."""
        record = self._entry.record
        record.unanswered[kind] = time.time()
        self._entry.save()
        try:
            record.things.append(Thing(kind, self.name, await request()))
            asked = record.unanswered.pop(kind)
            if self._site.lag_seconds and kind == self._site.kind:
                record.unseen[kind] = asked
        except Refused:
            del record.unanswered[kind]
            raise
        except Unclear as error:
            await self._find(kind, error)
        self._entry.save()
        return record.things[-1]

    def note_seen(self, thing: Thing) -> None:
        if self._entry.record.unseen.pop(thing.kind, None):
            self._entry.save()

    def start_meter(self, kind: str | None, price: float | None = None) -> None:
        self.machine = self.usage.start(self.name, kind, price)

    def stop_meter(self, existed: bool = True) -> None:
        if self.machine:
            self.usage.stop(self.machine, existed)
            self.machine = None

    async def _find(self, kind: str, error: Unclear) -> None:
        self.usage.tell(f"{error}. Looking for {self.name}")
        record, until = self._entry.record, time.monotonic() + self._site.answer_seconds
        async for _ in polls():
            with contextlib.suppress(Unclear):
                await look_up(self._site, self.name, record)
            if kind not in record.unanswered:
                return
            if time.monotonic() > until:
                raise TargetError(
                    f"{error}, and no {kind} has shown up. "
                    "gpuci does not ask again, since that could make two"
                )
