"""This machine."""

import glob
import os
import shlex
import shutil
import sys
from collections.abc import Sequence

from gpuci.devices.amd import ROCMINFO_PLACES
from gpuci.devices.nvidia import SMI_PLACES
from gpuci.providers.cuda_wheels import as_toolkit, find_wheels
from gpuci.providers.transport import Transport


def has_gpu_driver() -> bool:
    """A broken driver counts too, so that it is reported and not silently skipped."""
    # Any laptop with AMD graphics has /dev/kfd, and any machine with hipcc has rocminfo.
    has_rocm = any(shutil.which(os.path.expandvars(place)) for place in ROCMINFO_PLACES)
    has_amd = has_rocm and os.path.exists("/dev/kfd")
    return any(map(shutil.which, SMI_PLACES)) or os.path.exists("/dev/nvidiactl") or has_amd


class Local(Transport):
    name = None
    shares_files = True

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        return [sys.executable, *arguments]

    def terminal_command(self, program: str) -> str:
        return shlex.quote(program)

    def bundled(self, program: str, header: str | None = None) -> list[str]:
        wheels = find_wheels()
        if not wheels or not (wheels / "bin" / program).exists():
            return []
        if header and not (wheels / "include" / header).exists():
            return []
        return [glob.escape(str(as_toolkit(wheels) / "bin" / program))]
