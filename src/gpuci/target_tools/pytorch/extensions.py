"""Adjusts torch.utils.cpp_extension, which builds extensions for setup.py, load and load_inline."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NoReturn

from . import CPU_HEADERS, FALLBACKS, library


def build_for_gpu(builder: Any) -> None:
    arch = os.environ["GPUCI_ARCH"]
    is_amd = arch.startswith("gfx")
    if is_amd != bool(builder.torch.version.hip):
        needed = "a ROCm wheel" if is_amd else "a CUDA or CPU wheel"
        _refuse(builder, f"an extension for {arch} needs {needed} of PyTorch")
    # These are searched last, and leave the command lines as a cache last saw them.
    _add_folder("CPLUS_INCLUDE_PATH", FALLBACKS)
    _add_folder("LIBRARY_PATH", FALLBACKS)


def build_for_cpu(builder: Any) -> None:
    if library.loaded is None:
        _refuse(
            builder,
            "on the cpu target, an extension needs the CPU wheel of PyTorch, or the suite needs "
            "`toolkit: real`",
        )
        return
    own_paths = builder.include_paths
    builder.include_paths = lambda *args, **kwargs: [str(CPU_HEADERS), *own_paths(*args, **kwargs)]
    _add_folder("CPLUS_INCLUDE_PATH", FALLBACKS)
    _add_folder("LIBRARY_PATH", library.loaded.parent)
    _add_folder("LIBRARY_PATH", FALLBACKS)
    _use_system_headers(builder)
    # A folder that outlives the run also holds the user's builds for a real GPU.
    run_folder = os.path.dirname(os.environ["GPUCI_STAND_IN"])
    if not os.environ.get("TORCH_EXTENSIONS_DIR", "").startswith(f"{run_folder}/"):
        os.environ["TORCH_EXTENSIONS_DIR"] = str(library.loaded.with_name("extensions"))


def _use_system_headers(builder: Any) -> None:
    """The translator passes over most of a system header, and does not judge it by nvcc's rules.

    load() already passes PyTorch's headers as such, and would not quote these flags.
    """
    build, flags = builder.BuildExtension.build_extensions, builder.COMMON_NVCC_FLAGS

    def build_extensions(command: object) -> None:
        count = len(flags)
        flags.extend(word for each in builder.include_paths() for word in ("-isystem", each))
        try:
            build(command)
        finally:
            del flags[count:]

    builder.BuildExtension.build_extensions = build_extensions


def _add_folder(variable: str, folder: Path) -> None:
    folders = [each for each in os.environ.get(variable, "").split(os.pathsep) if each]
    os.environ[variable] = os.pathsep.join(dict.fromkeys([*folders, str(folder)]))


def _refuse(builder: Any, need: str) -> None:
    """Otherwise a setup.py might leave out its kernels, and their tests would be skipped."""

    def refuse(*_args: object, **_kwargs: object) -> NoReturn:
        raise RuntimeError(f"gpuci: {need}. This Python has torch {builder.torch.__version__}.")

    builder.BuildExtension.build_extensions = builder._jit_compile = refuse
    builder._join_cuda_home = refuse
