"""How nvidia-smi, rocm-smi and amd-smi report a GPU's state, and change it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from gpuci.archs import Language
from gpuci.config.targets import Tuning
from gpuci.devices import amd, nvidia
from gpuci.devices.gpu import Gpu

Arguments = Sequence[str]
# Each setting, and the ways to change it.
Changes = Iterator[tuple[str, list["Change"]]]
_RESTORABLE_LEVELS = ("auto", "low", "high", "manual")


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

    def changes(self, state: State, wanted: Tuning) -> Changes:
        """Persistence comes first, since without it the driver forgets the rest."""
        if (mode := wanted.persistence_mode) is not None and mode != state.persistence_mode:
            yield "persistence mode", self.persistence(state, mode)
        if wanted.clocks_mhz:
            yield "the clocks", self.clocks(state, wanted.clocks_mhz)
        if (watts := wanted.power_limit) and watts != state.power_limit:
            yield "the power limit", self.power(state, watts) if state.power_limit else []


class NvidiaSmi(Tool):
    _FIELDS = ("uuid", "memory.used", "memory.total", "power.limit", "persistence_mode")
    places = nvidia.SMI_PLACES
    questions = (nvidia.query_arguments(_FIELDS),)

    def parse(self, answers: Sequence[str], gpus: Sequence[Gpu]) -> dict[str, State]:
        rows = {row[0]: row for row in (line.split(", ") for line in answers[0].splitlines())}
        states = {}
        for gpu in gpus:
            if len(row := rows.get(gpu.card, [])) == len(self._FIELDS):
                # The card's memory use says nothing about one MIG instance's.
                used = None if gpu.parent else _percent(row[1], row[2])
                persistence = {"Enabled": True, "Disabled": False}.get(row[4].strip())
                states[gpu.uuid] = State(gpu.card, used, _number(row[3]), persistence)
        return states

    def persistence(self, state: State, mode: bool) -> list[Change]:
        flags = ["-i", state.handle, "-pm"]
        change = Change([*flags, f"{mode:d}"], [[*flags, f"{not mode:d}"]])
        return [] if state.persistence_mode is None else [change]

    def clocks(self, state: State, mhz: int) -> list[Change]:
        card = ["-i", state.handle]
        # nvidia-smi cannot tell whether the clocks were locked before.
        return [Change([*card, "-lgc", f"{mhz},{mhz}"], [[*card, "-rgc"]])]

    def power(self, state: State, watts: int) -> list[Change]:
        flags = ["-i", state.handle, "-pl"]
        return [Change([*flags, str(watts)], [[*flags, f"{state.power_limit:g}"]])]


class RocmSmi(Tool):
    places = ("rocm-smi", "$ROCM_PATH/bin/rocm-smi", "/opt/rocm/bin/rocm-smi")
    _IDENTITY = ("--showbus", "--showuniqueid")
    _STATE = ("--showmeminfo", "vram", "--showmaxpower", "--showperflevel")
    questions = ([*_IDENTITY, *_STATE, "--json"],)

    def parse(self, answers: Sequence[str], gpus: Sequence[Gpu]) -> dict[str, State]:
        listed, cards = _json_in(answers[0]), []
        for name, card in listed.items() if isinstance(listed, dict) else ():
            used, total = (_at(card, f"VRAM Total {kind}Memory (B)") for kind in ("Used ", ""))
            state = State(
                name.removeprefix("card"),
                _percent(used, total),
                _number(_at(card, "Max Graphics Package Power (W)")),
                performance_level=_level(_at(card, "Performance Level")),
            )
            cards.append((_at(card, "Unique ID"), _at(card, "PCI Bus"), state))
        return _match(cards, gpus)

    def clocks(self, state: State, mhz: int) -> list[Change]:
        card, level = ["-d", state.handle], state.performance_level
        if not level:
            return []
        undoing = [[*card, "--resetperfdeterminism"], [*card, "--setperflevel", level]]
        return [Change([*card, "--setperfdeterminism", str(mhz)], undoing)]

    def power(self, state: State, watts: int) -> list[Change]:
        flags = ["-d", state.handle, "--autorespond", "y", "--setpoweroverdrive"]
        return [Change([*flags, str(watts)], [[*flags, f"{state.power_limit:.0f}"]])]


class AmdSmi(Tool):
    places = ("amd-smi", "$ROCM_PATH/bin/amd-smi", "/opt/rocm/bin/amd-smi")
    questions = (["static", "--asic", "--bus", "--json"], ["metric", "--mem-usage", "--json"])
    # A separate call, since amd-smi refuses these flags in a virtual machine.
    tuning_questions = (["static", "--limit", "--json"], ["metric", "--perf-level", "--json"])

    def parse(self, answers: Sequence[str], gpus: Sequence[Gpu]) -> dict[str, State]:
        merged: dict[str, dict[str, object]] = {}
        for listed in map(_json_in, answers):
            rows = _at(listed, "gpu_data") or listed  # ROCm 6 prints the bare list
            for row in rows if isinstance(rows, list) else ():
                if isinstance(handle := _at(row, "gpu"), int):
                    merged.setdefault(str(handle), {}).update(row)
        cards = []
        for name, card in merged.items():
            used, total = (_at(card, "mem_usage", f"{n}_vram", "value") for n in ("used", "total"))
            watts = _at(card, "limit", "ppt0", "socket_power_limit", "value")
            state = State(
                name,
                _percent(used, total),
                _number(watts or _at(card, "limit", "socket_power", "value")),
                performance_level=_level(_at(card, "perf_level")),
            )
            cards.append((_at(card, "asic", "asic_serial"), _at(card, "bus", "bdf"), state))
        return _match(cards, gpus)

    def clocks(self, state: State, mhz: int) -> list[Change]:
        setting, level = ["set", "--gpu", state.handle], state.performance_level
        if not level:
            return []
        undoing = [[*setting, "--perf-level", level.upper()]]
        return [Change([*setting, "--perf-determinism", str(mhz)], undoing)]

    def power(self, state: State, watts: int) -> list[Change]:
        flags = ["set", "--gpu", state.handle, "--power-cap"]
        previous = f"{state.power_limit:.0f}"
        # ROCm 7.2 wants the limit's name first, later ones want it last, and earlier ones none.
        return [
            Change([*flags, *before, str(watts), *after], [[*flags, *before, previous, *after]])
            for before, after in ((["ppt0"], []), ([], ["ppt0"]), ([], []))
        ]


# The first tool that answers is used. rocm-smi is deprecated, but needs only one call.
TOOLS: Mapping[Language, Sequence[Tool]] = {"cuda": [NvidiaSmi()], "hip": [RocmSmi(), AmdSmi()]}


def _number(text: object) -> float | None:
    return float(str(text)) if re.fullmatch(r" *\d{1,15}(\.\d+)? *", str(text)) else None


def _percent(used: object, total: object) -> float | None:
    part, whole = _number(used), _number(total)
    return 100 * part / whole if part is not None and whole else None


def _json_in(output: str) -> object:
    """Warnings may come before and after the JSON."""
    for start in re.finditer(r"(?m)^[\[{]", output):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(output, start.start())[0]
    return None


def _at(tree: object, *keys: str) -> object:
    """Any branch may be missing, or be "N/A"."""
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def _level(text: object) -> str | None:
    level = str(text).lower().removeprefix("amdsmi_dev_perf_level_")
    return level if level in _RESTORABLE_LEVELS else None


def _match(cards: Sequence[tuple[object, object, State]], gpus: Sequence[Gpu]) -> dict[str, State]:
    """AMD's tools number the cards in their own order. Each has its serial and its PCI address."""
    states = {}
    for gpu in gpus:
        same_serial = [card for card in cards if _uuid(card[0]) == gpu.card]
        # Partitions share a serial, and behind a hypervisor, whole cards may share a location.
        among = cards if gpu.parent else same_serial or cards
        same_place = [card for card in among if amd.location_of(card[1]) == gpu.location]
        found = same_serial if len(same_serial) == 1 and not gpu.parent else same_place
        if len(found) == 1 and (same_serial or gpu.location is not None):
            states[gpu.uuid] = found[0][2]
    return states


def _uuid(serial: object) -> str:
    return "GPU-" + str(serial).lower().removeprefix("0x").rjust(16, "0")
