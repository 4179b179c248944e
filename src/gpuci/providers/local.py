"""This machine."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from gpuci.config.targets import LocalTarget
from gpuci.devices.nvidia import SMI_PLACES


def has_gpu_driver() -> bool:
    """Even a broken driver counts, so that it is reported and not quietly passed over."""
    return any(map(shutil.which, SMI_PLACES)) or os.path.exists("/dev/nvidiactl")


class Local:
    shares_files = True

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        return [sys.executable, *arguments]

    def explain(self, errors: str) -> None:
        return None


@asynccontextmanager
async def acquire(target: LocalTarget) -> AsyncIterator[Local]:
    yield Local()
