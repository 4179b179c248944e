"""What happens as torch is imported. GPUCI_PYTORCH says where: in a `build`, or on `cpu`."""

from __future__ import annotations

import os
import runpy
from pathlib import Path
from types import ModuleType
from typing import Callable

from . import extensions, library, queries, torch_cuda


def run_import(module: ModuleType, execute: Callable[[ModuleType], None]) -> None:
    """`execute` runs the module's own code."""
    mode = os.environ.get("GPUCI_PYTORCH")
    folder = Path(module.__file__ or "").parent
    if module.__name__ == "torch" and not (folder / "lib").is_dir():
        mode = None  # a project's own module of that name
    if mode not in ("build", "cpu"):
        execute(module)
    elif module.__name__ != "torch":
        execute(module)
        if mode == "build":
            extensions.build_for_gpu(module)
        else:
            extensions.build_for_cpu(module)
    elif mode == "build":
        execute(module)
        queries.answer_for_build(module, os.environ["GPUCI_ARCH"])
    elif _is_cpu_wheel(folder):
        # First, since torch asks only once which devices there are.
        device = library.load(folder)
        execute(module)
        torch_cuda.connect(module, device)
    else:
        execute(module)


def _is_cpu_wheel(folder: Path) -> bool:
    version = runpy.run_path(str(folder / "version.py"))
    return not any(map(version.get, ("cuda", "hip", "xpu")))
