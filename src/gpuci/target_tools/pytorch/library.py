"""Builds and loads the library that gives the CPU wheel a "cuda" device (native/pytorch)."""

from __future__ import annotations

import ctypes
import fcntl
import hashlib
import os
import subprocess
from pathlib import Path

from . import CPU_HEADERS, FALLBACKS, NATIVE

# Extensions link with this name.
_NAME = "libc10_cuda.so"

loaded: Path | None = None


def load(torch_folder: Path) -> ctypes.CDLL:
    """The library is built once for each installed torch, by the first process that needs it."""
    global loaded
    toolkit = Path(os.environ["GPUCI_STAND_IN"], "cuda")
    identity = os.fsencode(torch_folder.resolve()) + (torch_folder / "version.py").read_bytes()
    path = toolkit / "pytorch" / hashlib.sha256(identity).hexdigest()[:16] / _NAME
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path.with_name("lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                _build(torch_folder, toolkit, path)
    loaded = path
    ctypes.CDLL(str(torch_folder / "lib/libtorch_cpu.so"))  # the library names it with no folder
    return ctypes.CDLL(str(path))


def _build(torch_folder: Path, toolkit: Path, output: Path) -> None:
    compiled, linked = str(output.with_suffix(".o")), str(output.with_suffix(".partial"))
    headers = (CPU_HEADERS, torch_folder / "include", toolkit / "include", FALLBACKS)
    compiling = [
        *(os.environ["GPUCI_CXX"], "-std=c++20", "-w", "-fPIC", "-fvisibility-inlines-hidden"),
        *(f"-I{folder}" for folder in headers),
        *("-c", str(NATIVE / "library.cpp"), "-o", compiled),
    ]
    # The stand-in's nvcc adds the runtime, and builds it if nothing has yet.
    linking = [
        *(str(toolkit / "bin/nvcc"), "-shared", compiled, "-o", linked),
        *(f"-L{torch_folder / 'lib'}", "-ltorch_cpu", "-lc10", "-Xlinker", f"-soname={_NAME}"),
    ]
    for command in (compiling, linking):
        done = subprocess.run(command, input="", capture_output=True, errors="replace")
        if done.returncode:
            # Not an ImportError, which would only make pytest.importorskip skip the tests.
            raise RuntimeError(
                f'gpuci could not build a "cuda" device for the PyTorch in {torch_folder}. Use a '
                f"newer PyTorch, or give the suite `toolkit: real`.\n{done.stderr[:4000]}"
            )
    os.rename(linked, output)
