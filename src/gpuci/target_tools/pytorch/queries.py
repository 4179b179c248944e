"""Answers a program's questions about the GPU, where there is none."""

from __future__ import annotations

import os
import re
import subprocess
from types import SimpleNamespace
from typing import Any


def answer(torch: Any, properties: SimpleNamespace, arch: str) -> None:
    """Makes torch.cuda report one GPU, with these properties."""

    def get_device_properties(device: object = None) -> SimpleNamespace:
        if torch.cuda._get_device_index(device, optional=True) != 0:
            raise AssertionError("Invalid device id")
        return properties

    # torch's own functions for the name, the capability and bfloat16 call these.
    vars(torch.cuda).update(
        _is_compiled=lambda: True,
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        get_arch_list=lambda: [arch],
        get_device_properties=get_device_properties,
    )


def answer_for_build(torch: Any, arch: str) -> None:
    """A setup.py often leaves out its CUDA code unless it finds a GPU, or builds for that GPU."""
    is_amd = arch.startswith("gfx")
    if is_amd != bool(torch.version.hip):
        return  # extensions.py says that the wheel is the wrong one
    # gfx90a is version 9.0, and sm_90a too.
    digits = re.match(r"gfx(\d+)(\d)[\da-f]" if is_amd else r"\D+(\d+)(\d)", arch)
    major, minor = map(int, digits.groups()) if digits else (0, 0)
    answer(torch, SimpleNamespace(name=arch, gcnArchName=arch, major=major, minor=minor), arch)
    if not is_amd and not torch.version.cuda:
        torch.version.cuda = _nvcc_version()


def _nvcc_version() -> str | None:
    nvcc = os.path.join(os.environ.get("CUDA_HOME", ""), "bin", "nvcc")
    if not os.path.isfile(nvcc):
        return None
    output = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
    release = re.search(r"release (\d+\.\d+)", output)
    return release[1] if release else None
