"""Which AMD GPUs a machine has, from rocminfo, and which it has lost, from the PCI bus."""

import re
from collections import Counter
from collections.abc import Sequence

from gpuci.devices.gpu import Gpu, LostCard

ROCMINFO_PLACES = ("rocminfo", "$ROCM_PATH/bin/rocminfo", "/opt/rocm/bin/rocminfo")
PCI_FILES = "/sys/bus/pci/devices/*/uevent"
# One line for each of AMD's devices.
READ_EACH = 'for file in $(grep -ls PCI_ID=1002: $1); do echo $(cat "$file"); done'
# An agent's own fields are indented by two spaces. Its pools and ISAs have names too, further in.
_FIELD = re.compile(r"^ {2}(\S[^:\n]*): *(.*?) *\r?$", re.MULTILINE)
_NO_UUID = "GPU-XX"
# The kernel gives a partition its card's location, with its own number as the PCI function.
_FUNCTION = 0b111


def parse_gpus(output: str) -> list[Gpu]:
    """rocminfo lists only the GPUs that ROCR_VISIBLE_DEVICES allows."""
    version = re.search(r"ROCk module version (\S+) is loaded", output)
    driver = version[1] if version else "amdgpu"
    agents = [dict(_FIELD.findall(text)) for text in re.split(r"(?m)^Agent \d+", output)[1:]]
    gpus, seen = [], Counter[str]()
    for index, agent in enumerate(each for each in agents if each.get("Device Type") == "GPU"):
        arch, card = agent.get("Name", ""), agent.get("Uuid", _NO_UUID)
        location = int(agent["BDFID"]) if agent.get("BDFID", "").isdecimal() else None
        if card == _NO_UUID:
            # Many Radeon cards have no UUID, so their place on the bus names the lock.
            uuid = card = f"BDF-{agent.get('BDFID', index)}"
        else:
            # Partitions may share their card's UUID. This name is the same under any mask.
            partition = (location or 0) & _FUNCTION
            uuid = f"{card}-{partition}" if partition else card
        seen[uuid] += 1
        uuid += f"-copy{seen[uuid]}" if seen[uuid] > 1 else ""
        known = arch if re.fullmatch(r"gfx[0-9a-f]{3,4}", arch) else None
        name, parent = agent.get("Marketing Name") or arch, None if uuid == card else card
        gpus.append(Gpu("hip", index, uuid, name, driver, known, parent, location))
    return gpus


def location_of(address: object) -> int | None:
    """A PCI address such as 0000:c1:00.0, as rocminfo's BDFID."""
    found = re.fullmatch(r"\w+:([\da-f]{2}):([\da-f]{2})\.(\d)", str(address).lower())
    return int(found[1], 16) << 8 | int(found[2], 16) << 3 | int(found[3]) if found else None


def parse_driverless(output: str, gpus: Sequence[Gpu]) -> list[LostCard]:
    """Reads READ_EACH's output, for cards of the GPUs' model that the driver could not start.

    rocminfo leaves those out with no word. If it also leaves out cards that work, as in a
    container, then the rest of the machine is somebody else's.
    """
    devices = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in output.splitlines()]
    locations = {gpu.location for gpu in gpus}
    ours, others = set[str | None](), set[str | None]()
    for device in (each for each in devices if each.get("DRIVER") == "amdgpu"):
        is_listed = location_of(device.get("PCI_SLOT_NAME")) in locations
        (ours if is_listed else others).add(device.get("PCI_ID"))
    return [
        LostCard(device.get("PCI_SLOT_NAME", ""), "it is on the bus, but has no driver")
        for device in devices
        if "DRIVER" not in device and device.get("PCI_ID") in ours - others
    ]
