"""What each cluster and cloud must offer. life_cycle.py does the rest, the same way for all."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gpuci.config.targets import LeasedTarget
from gpuci.config.values import parse_seconds
from gpuci.errors import MachineLost, TargetError
from gpuci.providers.transport import Transport

if TYPE_CHECKING:
    from gpuci.providers.leases.lease import Lease

T = TypeVar("T")

_SECOND_CHANCES_AFTER = (0.25, 1, 3)
_TIMEOUT = "GPUCI_PROVIDER_TIMEOUT"


class Refused(TargetError):
    """The request has had no effect."""


class Unclear(TargetError):
    """The request may have had its effect, or may yet."""


class NotYet(Exception):
    """The machine is said to be up, and does not let us in."""


@dataclass(frozen=True)
class Thing:
    """What is created at a site: a machine, a job or a key."""

    kind: str
    name: str
    id: str


@dataclass(frozen=True)
class State:
    # For a person to read.
    text: str
    is_ready: bool = False
    # It has been told to go, and is on its way.
    is_leaving: bool = False
    # Why it will never be ready. MachineLost if another might be.
    problem: TargetError | None = None
    price: float | None = None
    # How to reach it, in the site's own terms.
    host: str = ""
    port: int | None = None
    user: str | None = None


class Site(ABC):
    # What it calls that which does the work.
    kind = "machine"
    # For how long what exists may be reported missing.
    lag_seconds = 0.0

    def __init__(self, target: LeasedTarget, folder: Path) -> None:
        self.target, self.folder = target, folder
        # For one answer, and for a release to be confirmed.
        try:
            self.answer_seconds = parse_seconds(os.environ.get(_TIMEOUT) or 60)
        except ValueError as error:
            raise Refused(f"{_TIMEOUT}: {error}") from None
        self.release_seconds = 5 * self.answer_seconds

    @abstractmethod
    async def create(self, lease: "Lease") -> Thing:
        """Whatever it makes, it must make through `lease.create`."""

    @abstractmethod
    async def things(self) -> Sequence[Thing]:
        """All that is there, ours or not."""

    @abstractmethod
    async def look(self, thing: Thing) -> State | None:
        """None once it is gone."""

    @abstractmethod
    async def enter(self, lease: "Lease", thing: Thing, state: State) -> Transport:
        """Called once it is ready, and again after each NotYet."""

    @abstractmethod
    async def remove(self, thing: Thing) -> None:
        """What is already gone is no error."""

    async def pin(self) -> dict[str, object]:
        """Fixes any settings that would otherwise follow the user's defaults, and returns them."""
        return {}

    async def why_lost(self, thing: Thing) -> TargetError | None:
        state = await self.look(thing)
        return state.problem if state else MachineLost("it is gone")

    async def close(self) -> None:  # noqa: B027
        """For a site that keeps a connection."""


async def persist(question: Callable[[], Awaitable[T]]) -> T:
    """For a request that does no harm if it is repeated."""
    for pause in _SECOND_CHANCES_AFTER:
        with suppress(Unclear):
            return await question()
        await asyncio.sleep(pause)
    return await question()
