"""rocminfo's output. It lists only the GPUs that ROCR_VISIBLE_DEVICES allows."""

import re

from gpuci.devices.gpu import Gpu

ROCMINFO_PLACES = ("rocminfo", "$ROCM_PATH/bin/rocminfo", "/opt/rocm/bin/rocminfo")
# An agent's own fields have two spaces before them. Its pools and ISAs, with more, have names too.
_FIELD = re.compile(r"^ {2}(\S[^:\n]*): *(.*?) *\r?$", re.MULTILINE)
_NO_UUID = "GPU-XX"


def parse_gpus(output: str) -> list[Gpu]:
    version = re.search(r"ROCk module version (\S+) is loaded", output)
    driver = version[1] if version else "amdgpu"
    agents = [dict(_FIELD.findall(text)) for text in re.split(r"(?m)^Agent \d+", output)[1:]]
    gpus = []
    for index, agent in enumerate(each for each in agents if each.get("Device Type") == "GPU"):
        arch, uuid = agent.get("Name", ""), agent.get("Uuid", _NO_UUID)
        # Many Radeon cards have none, and their place on the bus must name the lock instead.
        if uuid == _NO_UUID:
            uuid = f"BDF-{agent.get('BDFID', index)}"
        known = re.fullmatch(r"gfx[0-9a-f]{3,4}", arch)
        name = agent.get("Marketing Name") or arch
        location = int(agent["BDFID"]) if agent.get("BDFID", "").isdecimal() else None
        gpus.append(Gpu("hip", index, uuid, name, driver, arch if known else None, None, location))
    return gpus
