"""What a GPU is doing now, and the commands that tune it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpuci.config.targets import Tuning
from gpuci.devices.gpu import Gpu

_NVIDIA_FIELDS = "uuid,memory.used,memory.total,power.limit,persistence_mode"
ARGUMENTS = {
    "cuda": [f"--query-gpu={_NVIDIA_FIELDS}", "--format=csv,noheader,nounits"],
    "hip": [
        *("--showbus", "--showuniqueid", "--showmeminfo", "vram"),
        *("--showmaxpower", "--showperflevel", "--json"),
    ],
}
ROCM_SMI_PLACES = ("rocm-smi", "$ROCM_PATH/bin/rocm-smi", "/opt/rocm/bin/rocm-smi")
_DEAD = re.compile(r"requires reset|is lost", re.IGNORECASE)


@dataclass(frozen=True)
class State:
    """Any figure may be unknown: tools print [N/A] for what a card does not tell."""

    # What the vendor's tool calls it.
    handle: str
    used_percent: float | None = None
    power_limit: float | None = None
    persistence_mode: bool | None = None
    performance_level: str | None = None
    fault: str | None = None


@dataclass(frozen=True)
class Change:
    what: str
    # Arguments for the vendor's tool. There are none where the change cannot be made and undone.
    arguments: Sequence[str] = ()
    undoing: Sequence[Sequence[str]] = ()


def parse_states(output: str, gpus: Sequence[Gpu]) -> dict[str, State]:
    """By the GPUs' UUIDs."""
    return dict((_nvidia if gpus[0].language == "cuda" else _amd)(output, gpus))


def _nvidia(output: str, gpus: Sequence[Gpu]) -> Iterator[tuple[str, State]]:
    rows = {row[0]: row for row in (line.split(", ") for line in output.splitlines())}
    for gpu in gpus:
        if len(row := rows.get(gpu.card, [])) == 5:
            # The card's memory says nothing of one MIG instance's.
            used = _percent(row[1], row[2]) if gpu.card == gpu.uuid else None
            persistence = {"Enabled": True, "Disabled": False}.get(row[4].strip())
            fault = next((field.strip("[] ") for field in row if _DEAD.search(field)), None)
            yield gpu.uuid, State(gpu.card, used, _number(row[3]), persistence, fault=fault)


def _amd(output: str, gpus: Sequence[Gpu]) -> Iterator[tuple[str, State]]:
    try:
        listed, _ = json.JSONDecoder().raw_decode(output, output.index("{"))
    except (ValueError, RecursionError):
        return
    cards = {name: each for name, each in listed.items() if isinstance(each, dict)}
    for gpu in gpus:
        # rocm-smi numbers the cards in an order of its own.
        same_id = [name for name, each in cards.items() if _uuid(each) == gpu.uuid]
        same_place = [name for name in same_id or cards if _location(cards[name]) == gpu.location]
        if len(names := same_id if len(same_id) == 1 else same_place) == 1:
            card = cards[names[0]]
            yield (
                gpu.uuid,
                State(
                    names[0].removeprefix("card"),
                    _percent(
                        card.get("VRAM Total Used Memory (B)"), card.get("VRAM Total Memory (B)")
                    ),
                    _number(card.get("Max Graphics Package Power (W)")),
                    performance_level=str(card.get("Performance Level", "")).lower() or None,
                ),
            )


def _uuid(card: dict[str, object]) -> str:
    return "GPU-" + str(card.get("Unique ID")).removeprefix("0x").rjust(16, "0")


def _location(card: dict[str, object]) -> int:
    found = re.fullmatch(r"\w+:([\da-f]{2}):([\da-f]{2})\.(\d)", str(card.get("PCI Bus")).lower())
    return int(found[1], 16) << 8 | int(found[2], 16) << 3 | int(found[3]) if found else -1


def _number(text: object) -> float | None:
    return float(str(text)) if re.fullmatch(r" *\d{1,15}(\.\d+)? *", str(text)) else None


def _percent(used: object, total: object) -> float | None:
    part, whole = _number(used), _number(total)
    return 100 * part / whole if part is not None and whole else None


def changes(gpu: Gpu, state: State, wanted: Tuning) -> Iterator[Change]:
    """Persistence comes first, since without it the driver forgets the rest."""
    nvidia = gpu.language == "cuda"
    card = ["-i" if nvidia else "-d", state.handle]
    mode = wanted.persistence_mode
    if mode is not None and state.persistence_mode is None:
        yield Change("persistence mode")
    elif mode is not None and mode != state.persistence_mode:
        yield Change(
            "persistence mode", [*card, "-pm", f"{mode:d}"], [[*card, "-pm", f"{not mode:d}"]]
        )
    if (mhz := wanted.clocks_mhz) and nvidia:
        # nvidia-smi cannot tell whether they were locked before.
        yield Change("the clocks", [*card, "-lgc", f"{mhz},{mhz}"], [[*card, "-rgc"]])
    elif mhz and state.performance_level in ("auto", "low", "high", "manual"):
        undoing = [
            [*card, "--resetperfdeterminism"],
            [*card, "--setperflevel", state.performance_level],
        ]
        yield Change("the clocks", [*card, "--setperfdeterminism", str(mhz)], undoing)
    elif mhz:
        yield Change("the clocks")
    if wanted.power_limit and not state.power_limit:
        yield Change("the power limit")
    elif wanted.power_limit and state.power_limit and wanted.power_limit != state.power_limit:
        flags = ["-pl"] if nvidia else ["--autorespond", "y", "--setpoweroverdrive"]
        previous = f"{state.power_limit:g}" if nvidia else f"{state.power_limit:.0f}"
        yield Change(
            "the power limit", [*card, *flags, str(wanted.power_limit)], [[*card, *flags, previous]]
        )
