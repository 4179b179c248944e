"""A machine with stand-in GPUs whose state a test, or a job, can change."""

import json
import shutil
import sys
from pathlib import Path

SHELL_TOOLS = "bash cp date flock ln ls mkdir mv rm seq setsid sort stat touch tr wc xargs"
SMI = Path(__file__).with_name("standin_smi.py")


def add_shell_tools(project):
    project.add_tools(*(shutil.which(name) for name in SHELL_TOOLS.split()))


def idle_h100(number, uuid):
    return {
        "index": number,
        "uuid": uuid,
        "name": "NVIDIA H100 80GB HBM3",
        "driver_version": "580.95.05",
        "compute_cap": "9.0",
        "memory.used": 0,
        "memory.total": 80000,
        "power.limit": "650.00",
        "persistence_mode": "Disabled",
        "locked": None,
        "pci.bus_id": f"00000000:{number + 1:02X}:00.0",
        "mig.mode.current": "Disabled",
        "pstate": "P0",
        "temperature.gpu": 31,
        "fan.speed": "[N/A]",
        "power.draw": "70.12",
    }


class GpuHost:
    def __init__(self, project, count, amd=False, amd_tool="rocm-smi"):
        self.folder = project.base / "gpus"
        self.folder.mkdir()
        # A job that removes $GPUS/gpu-N has killed that GPU.
        project.env["GPUS"] = str(self.folder)
        self.uuids = [
            f"GPU-{number + 1:016x}" if amd else f"GPU-{number}" for number in range(count)
        ]
        for number, uuid in enumerate(self.uuids):
            (self.folder / f"gpu-{number}").write_text(json.dumps(idle_h100(number, uuid)))
        program = f"{sys.executable} -IS {SMI} {self.folder}"
        for tool in (amd_tool, "rocminfo") if amd else ("nvidia-smi",):
            project.script(tool, f'exec {program} {tool} "$@"')

    def __getitem__(self, number):
        return json.loads((self.folder / f"gpu-{number}").read_text())

    def set(self, number, facts):
        (self.folder / "new").write_text(json.dumps(self[number] | facts))
        (self.folder / "new").replace(self.folder / f"gpu-{number}")


def rename_gpu(project, name):
    facts = idle_h100(0, "GPU-0") | {"name": name}
    Path(project.env["GPUS"], "gpu-0").write_text(json.dumps(facts))


def most_at_once(trace):
    """Reads lines of `+ GPU,GPU` and `- GPU,GPU`. Returns each GPU's greatest number of jobs."""
    now, most = {}, {}
    for sign, gpus in map(str.split, trace.read_text().splitlines()):
        for gpu in gpus.split(","):
            now[gpu] = now.get(gpu, 0) + (1 if sign == "+" else -1)
            most[gpu] = max(most.get(gpu, 0), now[gpu])
    return most
