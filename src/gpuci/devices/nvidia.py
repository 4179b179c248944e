"""nvidia-smi's output, and CUDA_VISIBLE_DEVICES."""

import re
from dataclasses import dataclass, replace

# WSL keeps it in a folder that an SSH login does not have on its PATH.
SMI_PLACES = ("nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi")
LIST_ARGUMENTS = ["-L"]
_ROW = re.compile(
    r"^(\d+), *(GPU-[\w-]+), *(.+?), *([^,]+?)(?:, *(?:(\d+)\.(\d)|\[.*\]|N/A))?\s*$", re.MULTILINE
)


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str
    driver: str
    arch: str | None


def query_arguments(with_arch: bool) -> list[str]:
    fields = "index,uuid,name,driver_version" + (",compute_cap" if with_arch else "")
    return [f"--query-gpu={fields}", "--format=csv,noheader,nounits"]


def lacks_arch_field(output: str) -> bool:
    """Driver 470 and older ones cannot report it."""
    return "not a valid field" in output


def parse_gpus(output: str) -> list[Gpu]:
    """Passes over other lines, such as a warning about one broken card."""
    return [
        Gpu(int(index), uuid, name, driver, f"sm_{major}{minor}" if major else None)
        for index, uuid, name, driver, major, minor in _ROW.findall(output)
    ]


def parse_mig_instances(listing: str, gpus: list[Gpu]) -> list[Gpu]:
    """`nvidia-smi -L` prints each instance below its GPU."""
    by_uuid = {gpu.uuid: gpu for gpu in gpus}
    instances, parent = [], None
    for uuid in re.findall(r"\(UUID: ([\w/-]+)\)", listing):
        if uuid.startswith("GPU-"):
            parent = by_uuid.get(uuid)
        elif parent:
            instances.append(replace(parent, uuid=uuid))
    return instances


def apply_mask(mask: str | None, gpus: list[Gpu], instances: list[Gpu]) -> list[Gpu]:
    """As in CUDA, an entry is an index or the start of a UUID, and a bad one ends the list."""
    if mask is None:
        return gpus
    visible: list[Gpu] = []
    for entry in map(str.strip, mask.split(",")):
        if entry.startswith(("GPU-", "MIG-")):
            matches = [gpu for gpu in gpus + instances if gpu.uuid.startswith(entry)]
        else:
            matches = [gpu for gpu in gpus if str(gpu.index) == entry]
        if len(matches) != 1 or matches[0] in visible:
            break
        visible += matches
    return visible
