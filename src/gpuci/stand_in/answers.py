"""What build systems ask a compiler about itself."""

from __future__ import annotations

import shlex

from ..target_tools.command_line import CommandLine
from .toolkit import Toolkit

# CMake takes the version of Clang from these, in the one file that it compiles to identify HIP's.
AS_CLANG = (
    "-D__HIP__",
    "-D__clang__",
    "-D__clang_major__=19",
    "-D__clang_minor__=0",
    "-D__clang_patchlevel__=0",
)

_NOTICE = "This is gpuci's stand-in for {}. It builds for the CPU, and makes no GPU code.\n"
# Build systems match these lines word for word.
_NVCC_VERSION = (
    "nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release 12.8, V12.8.0\n"
)
_HIPCC_VERSION = "HIP version: 6.4.0\nclang version 19.0.0\n"
_NVCC_ARCHS = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120)


def answer(toolkit: Toolkit, program: str, line: CommandLine) -> str | None:
    """None if the command line asks no question."""
    if line.has("--version", "-V", "--help", "-h", "-print-targets"):
        return _NOTICE.format(program) + (
            _HIPCC_VERSION if toolkit.compiler.is_hip else _NVCC_VERSION
        )
    if line.has("--list-gpu-arch", "-arch-ls"):
        return "".join(f"compute_{number}\n" for number in _NVCC_ARCHS)
    if line.has("--list-gpu-code", "-code-ls"):
        return "".join(f"sm_{number}\n" for number in _NVCC_ARCHS)
    return None


def verbose(toolkit: Toolkit) -> str:
    """What CMake reads from -v: the toolkit's folders, the default architecture, the link."""
    root, compiler = toolkit.root, toolkit.compiler
    if compiler.is_hip:
        return f"Found HIP installation: {root}, version 6.4.0\n"
    libraries = f'"-L{toolkit.libraries}"'
    lines = [
        f"TOP={root}",
        f"NVVMIR_LIBRARY_DIR={root}/nvvm/libdevice",
        f'INCLUDES="-I{root}/include"',
        f"LIBRARIES={libraries}",
        f"translate -arch compute_{compiler.device.version}",
        f"{shlex.quote(compiler.program)} {libraries} -lcudadevrt -lcudart_static -lpthread",
    ]
    return "".join(f"#$ {line}\n" for line in lines)


def hipconfig(toolkit: Toolkit, line: CommandLine) -> str:
    root = toolkit.root
    answers = {
        ("--path", "-p", "--rocmpath", "-R"): root,
        ("--hipclangpath",): f"{root}/llvm/bin",
        ("--platform", "-P"): "amd",
        ("--compiler", "-c"): "clang",
        ("--runtime", "-r"): "rocclr",
        ("--version", "-v"): "6.4.0",
        ("--cpp_config", "-C"): f"-D__HIP_PLATFORM_AMD__ -I{root}/include",
    }
    asked = [text for names, text in answers.items() if line.has(*names)]
    return "".join(asked) or _NOTICE.format("hipconfig")
