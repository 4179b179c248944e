"""Which NVIDIA GPUs a machine has, and which it has lost, from nvidia-smi's output."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuci.devices.gpu import Gpu, Listing, LostCard

# WSL keeps nvidia-smi in a folder that is not on an SSH login's PATH.
SMI_PLACES = ("nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi")
LIST_ARGUMENTS = ["-L"]
# An old driver may refuse the last field of each query.
IDENTITY = ("index", "uuid", "name", "driver_version", "compute_cap")
_SENSORS = ("pstate", "temperature.gpu", "fan.speed", "power.draw")
HEALTH = ("index", "pci.bus_id", "memory.used", *_SENSORS, "mig.mode.current")

DEVICE_FILES = "/dev/nvidia[0-9]*"
# Opens all cards at once, since the driver can take a second to start each.
OPEN_EACH = 'LC_ALL=C; for file in $1; do echo "$( (true <"$file") 2>&1)" & done; wait'

_ROW = re.compile(
    r"(\d+), *((?:GPU-)?\w[\w-]*|\[?N/A\]?), *(.+?), *([^,]+?)(?:, *(?:(\d+)\.(\d)|\[.*\]|N/A))?"
)
# nvidia-smi names the card `GPU2: 0000:B1:00.0`, `GPU2`, `GPU0000:B1:00.0` or `gpu 0000:B1:00.0`.
_NO_HANDLE = re.compile(r"device handle for gpu ?(\S+): +(?:\w+:\w+:\w+\.\w: +)?(.*)", re.I)
_DEAD = re.compile(r"GPU requires reset|GPU is lost|fallen off the bus", re.I)
_UNREADABLE = re.compile(r"Unknown Error|ERR!", re.I)


def query_arguments(fields: Sequence[str]) -> list[str]:
    return [f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]


def lacks_a_field(output: str) -> bool:
    return "not a valid field" in output


def parse_listing(identity: str, health: str, is_whole: bool = True) -> Listing:
    """Takes the answers to IDENTITY and HEALTH. `is_whole` is False if `-i` chose the cards."""
    gpus, readings = list(_gpus(identity)), list(_readings(health))
    lost = dict(_faults(identity, readings)) | dict(_NO_HANDLE.findall(f"{identity}\n{health}"))
    if is_whole and not lost:
        # The driver counts from 0, also in a container or cgroup that shows only some cards.
        indices = sorted(gpu.index for gpu in gpus)
        gap = next((place for place, index in enumerate(indices) if index > place), None)
        lost = {} if gap is None else {str(gap): "nvidia-smi leaves it out"}
    divided = {each["index"] for each in readings if each.get("mig.mode.current") == "Enabled"}
    # CUDA counts along the bus, and counts MIG instances in place of their cards.
    addresses = [each["pci.bus_id"] for each in readings]
    by_index = is_whole and not lost and not divided and addresses == sorted(addresses)
    gpus = [replace(g, name=f"{g.name} MIG") if str(g.index) in divided else g for g in gpus]
    return Listing(
        [replace(gpu, by_index=by_index) for gpu in gpus if str(gpu.index) not in lost],
        [LostCard(label, why.partition(". ")[0].strip()) for label, why in lost.items()],
        identity,
    )


def _gpus(identity: str) -> Iterator[Gpu]:
    for line in identity.splitlines():
        if row := _ROW.fullmatch(line.strip()):
            index, uuid, name, driver, major, minor = row.groups()
            uuid = f"nvidia{index}" if "N/A" in uuid else uuid
            arch = f"sm_{major}{minor}" if major else None
            yield Gpu("cuda", int(index), uuid, name, driver, arch)


def _readings(health: str) -> Iterator[dict[str, str]]:
    for line in health.splitlines():
        values = [value.strip() for value in line.split(",")]
        if len(values) >= len(HEALTH) - 1:
            yield dict(zip(HEALTH, values, strict=False))


def _faults(identity: str, readings: Sequence[dict[str, str]]) -> Iterator[tuple[str, str]]:
    """A card can keep its row, with an error in place of some of its values."""
    rows = [line for line in identity.splitlines() if "," in line and not _NO_HANDLE.search(line)]
    for place, row in enumerate(rows):
        if fault := _DEAD.search(row) or _UNREADABLE.search(row):
            index = row.partition(",")[0].strip()
            yield index if index.isdecimal() else str(place), fault[0]
    for reading in readings:
        failed = [name for name, value in reading.items() if _UNREADABLE.search(value)]
        if fault := _DEAD.search(", ".join(reading.values())):
            yield reading["index"], fault[0]
        # A healthy card can have one broken sensor, most often the fan's.
        elif len(failed) > 1 or "memory.used" in failed:
            yield reading["index"], f"nvidia-smi cannot read its {' or '.join(failed)}"


def parse_unopened(output: str) -> list[LostCard]:
    """Reads OPEN_EACH's output, for cards that the driver could not start.

    nvidia-smi leaves those out with no word and no gap. Another cgroup's card gives another error.
    """
    files = re.findall(r"(/\S+): (?:Input/output|I/O) error", output)
    return [LostCard(file, "the driver cannot start it") for file in sorted(files)]


def parse_mig_instances(listing: str, gpus: Sequence[Gpu]) -> list[Gpu]:
    """`nvidia-smi -L` prints each instance below its GPU."""
    by_uuid = {gpu.uuid: gpu for gpu in gpus}
    instances, parent = [], None
    for profile, uuid in re.findall(r"(?:MIG (\S+) +Device.*)?\(UUID: ([\w/-]+)\)", listing):
        if not uuid.startswith("MIG-"):
            parent = by_uuid.get(uuid)
        elif parent:
            name = f"{parent.name.removesuffix(' MIG')} MIG {profile}".rstrip()
            instance = replace(parent, uuid=uuid, name=name, parent=parent.uuid, by_index=False)
            instances.append(instance)
    return instances
