"""What a GPU is doing now, and the changes that tune it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuci.config.targets import Tuning
from gpuci.devices.gpu import Gpu

Arguments = Sequence[str]


@dataclass(frozen=True)
class State:
    """Any figure may be unknown: tools print [N/A] for what a card does not tell."""

    # The vendor tool's name for this GPU.
    handle: str
    used_percent: float | None = None
    power_limit: float | None = None
    persistence_mode: bool | None = None
    performance_level: str | None = None


@dataclass(frozen=True)
class Change:
    """Arguments for the vendor's tool."""

    arguments: Arguments
    undoing: Sequence[Arguments]


class Tool(ABC):
    """A vendor's tool.

    For each setting it gives the ways to change it, since its versions can differ. It gives none
    where the change could not be undone.
    """

    places: Sequence[str]
    # The arguments that query a GPU's memory, and those that query its settings.
    questions: Sequence[Arguments]
    tuning_questions: Sequence[Arguments] = ()

    @abstractmethod
    def parse(self, answers: Sequence[str], gpus: Sequence[Gpu]) -> dict[str, State]:
        """Each GPU's state, by UUID."""

    @abstractmethod
    def clocks(self, state: State, mhz: int) -> list[Change]: ...

    @abstractmethod
    def power(self, state: State, watts: int) -> list[Change]: ...

    def persistence(self, state: State, mode: bool) -> list[Change]:
        return []

    def changes(self, state: State, wanted: Tuning) -> Iterator[tuple[str, list[Change]]]:
        """Persistence comes first, since without it the driver forgets the rest."""
        if (mode := wanted.persistence_mode) is not None and mode != state.persistence_mode:
            yield "persistence mode", self.persistence(state, mode)
        if wanted.clocks_mhz:
            yield "the clocks", self.clocks(state, wanted.clocks_mhz)
        if (watts := wanted.power_limit) and watts != state.power_limit:
            yield "the power limit", self.power(state, watts) if state.power_limit else []


def number(text: object) -> float | None:
    return float(str(text)) if re.fullmatch(r" *\d{1,15}(\.\d+)? *", str(text)) else None


def percent(used: object, total: object) -> float | None:
    part, whole = number(used), number(total)
    return 100 * part / whole if part is not None and whole else None
