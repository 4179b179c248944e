"""What each cluster and cloud implements. life_cycle.py does the rest, the same way for all."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from pkgutil import resolve_name

from gpuci.config.targets import LeasedTarget
from gpuci.config.values import parse_seconds
from gpuci.errors import MachineLost, TargetError
from gpuci.provider_specs import PROVIDERS
from gpuci.providers.errors import RequestRejected
from gpuci.providers.leases.lease import Lease
from gpuci.providers.leases.resource import Resource, State
from gpuci.providers.transport import Transport

_TIMEOUT = "GPUCI_PROVIDER_TIMEOUT"


class Provider(ABC):
    # The kind of resource that runs the jobs.
    kind = "machine"
    # For how long a new resource may be reported missing.
    lag_seconds = 0.0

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
    async def create(self, lease: Lease) -> Resource:
        """Asks for a machine. Every resource must be created through `lease.create`."""

    @abstractmethod
    async def resources(self) -> Sequence[Resource]:
        """Lists the account's resources, whether gpuci created them or not."""

    @abstractmethod
    async def status(self, resource: Resource) -> State | None:
        """None once the resource is gone."""

    @abstractmethod
    async def connect(self, lease: Lease, resource: Resource, state: State) -> Transport:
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


def provider_for(target: LeasedTarget, folder: Path) -> Provider:
    kind: type[Provider] = resolve_name(f"gpuci.{PROVIDERS[target.provider].provider}")
    return kind(target, folder)


@asynccontextmanager
async def open_provider(target: LeasedTarget) -> AsyncIterator[Provider]:
    """For work that needs no machine, such as listing offers or releasing."""
    with tempfile.TemporaryDirectory(prefix="gpuci-") as folder:
        async with aclosing(provider_for(target, Path(folder))) as provider:
            yield provider
