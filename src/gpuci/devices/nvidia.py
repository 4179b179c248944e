"""nvidia-smi's output."""

import re
from dataclasses import replace

from gpuci.devices.gpu import Gpu

# WSL keeps it in a folder that an SSH login does not have on its PATH.
SMI_PLACES = ("nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi")
LIST_ARGUMENTS = ["-L"]
_ROW = re.compile(
    r"^(\d+), *(GPU-[\w-]+), *(.+?), *([^,]+?)(?:, *(?:(\d+)\.(\d)|\[.*\]|N/A))?\s*$", re.MULTILINE
)


def query_arguments(with_arch: bool) -> list[str]:
    fields = "index,uuid,name,driver_version" + (",compute_cap" if with_arch else "")
    return [f"--query-gpu={fields}", "--format=csv,noheader,nounits"]


def lacks_arch_field(output: str) -> bool:
    """Driver 470 and older ones cannot report it."""
    return "not a valid field" in output


def parse_gpus(output: str) -> list[Gpu]:
    """Passes over other lines, such as a warning about one broken card."""
    return [
        Gpu("cuda", int(index), uuid, name, driver, f"sm_{major}{minor}" if major else None)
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
            instances.append(replace(parent, uuid=uuid, parent=parent.uuid))
    return instances
