"""What each cluster and cloud implements, and the lease through which it creates resources.

life_cycle.py does the rest, the same way for all.
"""

import os
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from gpuci.config.targets import LeasedTarget
from gpuci.config.values import parse_seconds
from gpuci.errors import MachineLost, TargetError
from gpuci.provider_specs import PROVIDERS
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.providers.leases.ledger import Entry, Resource
from gpuci.providers.leases.usage import Usage
from gpuci.providers.transport import Transport
from gpuci.results.model import MachineResult
from gpuci.util.waiting import polls

_TIMEOUT = "GPUCI_PROVIDER_TIMEOUT"


@dataclass(frozen=True)
class State:
    # For a person to read.
    text: str
    is_ready: bool = False
    # The resource has been removed, and is still shutting down.
    is_leaving: bool = False
    # Why the resource will never be ready. MachineLost if a replacement might be.
    problem: TargetError | None = None
    price: float | None = None
    # Its address, in the provider's own terms.
    host: str = ""
    port: int | None = None
    user: str | None = None


class Provider(ABC):
    # The kind of resource that runs the jobs.
    kind = "machine"
    # Whether a resource that exists may be reported missing, for up to `answer_seconds`.
    lags = False

    def __init__(self, target: LeasedTarget, folder: Path) -> None:
        """`folder` is private, for files such as keys, and is removed afterwards."""
        self.target, self.folder, self.spec = target, folder, PROVIDERS[target.provider]
        # The limits for one answer, and for a release to be confirmed.
        try:
            self.answer_seconds = parse_seconds(os.environ.get(_TIMEOUT) or 60)
        except ValueError as error:
            raise RequestRejected(f"{_TIMEOUT}: {error}") from None
        self.release_seconds = 5 * self.answer_seconds

    @abstractmethod
    async def create(self, lease: "Lease") -> Resource:
        """Asks for a machine. Every resource must be created through `lease.create`."""

    @abstractmethod
    async def resources(self) -> list[Resource]:
        """Lists the account's resources, whether gpuci created them or not."""

    @abstractmethod
    async def status(self, resource: Resource) -> State | None:
        """None once the resource is gone."""

    @abstractmethod
    async def connect(self, lease: "Lease", resource: Resource, state: State) -> Transport:
        """Called once the machine is ready, and again each time that it raises NotReachable."""

    @abstractmethod
    async def remove(self, resource: Resource) -> None:
        """Removing a resource that is already gone is not an error."""

    async def pin(self) -> dict[str, object]:
        """Fixes any settings that would otherwise follow the user's defaults, and returns them."""
        return {}

    async def why_lost(self, resource: Resource) -> TargetError | None:
        state = await self.status(resource)
        return state.problem if state else MachineLost("it is gone")

    async def aclose(self) -> None:  # noqa: B027
        """For a provider that keeps a connection open."""


class Lease:
    """One request for a machine, and the only way to create a resource under its name."""

    def __init__(self, provider: Provider, entry: Entry, expires: float, usage: Usage) -> None:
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
            if self._provider.lags and kind == self._provider.kind:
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
            with suppress(OutcomeUnknown):
                await record.look_up(self.name, self._provider.resources)
            if kind not in record.unanswered:
                return
            if time.monotonic() > until:
                raise TargetError(
                    f"{error}, and no {kind} has shown up. "
                    "gpuci does not ask again, since that could make two"
                )


def provider_for(target: LeasedTarget, folder: Path) -> Provider:
    kind: type[Provider] = resolve_name(f"gpuci.{PROVIDERS[target.provider].provider}")
    return kind(target, folder)


@asynccontextmanager
async def open_provider(target: LeasedTarget) -> AsyncIterator[Provider]:
    """For work that needs no machine, such as listing offers or releasing."""
    with tempfile.TemporaryDirectory(prefix="gpuci-") as folder:
        async with aclosing(provider_for(target, Path(folder))) as provider:
            yield provider
