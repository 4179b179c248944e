"""The files and variables that make the stand-in toolkit look like CUDA's, or like ROCm."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from gpuci import archs, shipped
from gpuci.target_tools.stand_in.toolkit import (
    EMPTY_LIBRARIES,
    RUNTIME_LIBRARIES,
    SETTINGS,
    Toolkit,
)
from gpuci.toolchains.base import ERROR_LINE, Command, Support
from gpuci.toolchains.cpu.toolchain import Cpu
from gpuci.worker.wire import Message

_HEADERS = "native/cpu/include"
# Where each program is, and which program it stands in for. CMake refuses hipcc, and wants clang.
_PROGRAMS = {
    "cuda": {"bin/nvcc": "nvcc"},
    "hip": {
        "bin/hipcc": "hipcc",
        "bin/hipconfig": "hipconfig",
        "bin/amdclang++": "clang++",
        "llvm/bin/clang++": "clang++",
    },
}
_MISSING_CALL = re.compile(
    r"undefined (?:reference to [`']|symbol: )"
    r"(cu(?:blas|fft|rand|sparse|solver|dnn|pti|tensor)?[A-Z]\w+|(?:nccl|nvml|nvrtc|npp[is])[A-Z]\w+"
    r"|(?:hip|roc)(?:blas|fft|rand|sparse|solver|rtc)\w+)"
)


def missing_library(output: str) -> str | None:
    """For code that declares a library's function itself, and fails as it links or loads."""
    call, error = _MISSING_CALL.search(output), ERROR_LINE.search(output)
    if not call or (error and error.end() < call.start()):
        return None
    return f"the cpu target does not support {call[1]}"


def toolkits(folder: str, cpu: Cpu) -> list[Toolkit]:
    """A project that can use either vendor would pick nvcc, so an AMD architecture gets none."""
    halves = {"cuda": cpu, "rocm": replace(cpu, arch=archs.ON_CPU["hip"])}
    if cpu.compiler.is_hip:
        halves = {"rocm": cpu}
    return [
        Toolkit(f"{folder}/{name}", each.compiler._replace(is_shared=True))
        for name, each in halves.items()
    ]


def command(toolkit: Toolkit, support: Support, program: str) -> Command:
    return support.helper("target_tools.stand_in.command", toolkit.root, program)


def entries(toolkit: Toolkit, support: Support) -> list[Message]:
    """What to ask the worker to place."""
    programs = _PROGRAMS[toolkit.language].items()
    scripts = {
        at: f'exec {shlex.join(command(toolkit, support, name))} "$@"' for at, name in programs
    }
    texts = {SETTINGS: toolkit.settings, **dict(_headers(toolkit)), **dict(_libraries(toolkit))}
    if toolkit.compiler.is_hip:
        texts |= dict(_cmake_packages())
        for name in ("rocm_agent_enumerator", "amdgpu-arch"):
            scripts[f"bin/{name}"] = f"echo {toolkit.compiler.device.arch}"
    else:
        texts["nvvm/libdevice/README"] = "CMake knows a toolkit by this folder.\n"
    files: list[Message] = [{"path": name, "text": text} for name, text in texts.items()]
    files += [
        {"path": name, "text": f"#!/bin/sh\n{line}\n", "executable": True}
        for name, line in scripts.items()
    ]
    files.append({"path": "lib", "link": "lib64"})
    return [{**each, "path": f"{toolkit.root}/{each['path']}"} for each in files]


def variables(toolkit: Toolkit) -> dict[str, str]:
    root, arch = toolkit.root, toolkit.compiler.device.arch
    if toolkit.compiler.is_hip:
        return {
            **dict.fromkeys(("ROCM_PATH", "ROCM_HOME", "HIP_PATH"), root),
            "HIPCXX": f"{root}/llvm/bin/clang++",
            "HIP_PLATFORM": "amd",
        }
    return {
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT", "CUDA_BIN_PATH"), root),
        "CUDACXX": f"{root}/bin/nvcc",
        "CUDAARCHS": str(archs.number(arch)),
    }


def _headers(toolkit: Toolkit) -> Iterator[tuple[str, str]]:
    """For the files that the project's own compiler builds, which gets none of gpuci's flags."""
    macros = (macro.removeprefix("-D").partition("=") for macro in toolkit.compiler.macros)
    start = "".join(
        f"#ifndef {name}\n#define {name} {value or 1}\n#endif\n" for name, _, value in macros
    )
    folder = shipped.PACKAGE / _HEADERS
    for path in sorted(filter(lambda each: each.is_file(), folder.rglob("*"))):
        name = path.relative_to(folder).as_posix()
        if toolkit.compiler.is_hip or not name.startswith("hip/"):
            real = f"{toolkit.compiler.support}/{_HEADERS}/{name}"
            # As a system header, it is spared the project's -Werror.
            yield f"include/{name}", f'#pragma GCC system_header\n{start}#include "{real}"\n'


def _libraries(toolkit: Toolkit) -> Iterator[tuple[str, str]]:
    """Each is a script for the linker."""
    scripts = dict.fromkeys(RUNTIME_LIBRARIES[toolkit.language], f'INPUT("{toolkit.runtime}")\n')
    scripts |= dict.fromkeys(EMPTY_LIBRARIES[toolkit.language], "/* Not on the cpu target. */\n")
    for name, script in scripts.items():
        is_static = name.endswith("_static") or name in ("cudadevrt", "culibos")
        yield f"lib64/lib{name}.{'a' if is_static else 'so'}", script


def _cmake_packages() -> Iterator[tuple[str, str]]:
    for ending in ("config.cmake", "config-version.cmake"):
        text = (shipped.PACKAGE / f"native/stand_in/hip-{ending}").read_text("utf-8")
        for package in ("hip", "hip-lang"):
            yield f"lib64/cmake/{package}/{package}-{ending}", text
