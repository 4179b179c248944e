"""The cpu target: a host C++ compiler, the front end, and gpuci's own CUDA runtime."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.toolchains import cpu_gaps
from gpuci.toolchains.base import WATCH, WATCHED_CALLS, Command, Support, as_argument
from gpuci.toolchains.flags import linker_inputs, options, values

COMPILERS = ("g++", "c++", "clang++")
DEFAULT_ARCH = "sm_80"

# Device code puns types and overflows freely, and nvcc lets narrowing in braces pass.
_CODE_FLAGS = (
    "-O2",
    "-fno-strict-aliasing",
    "-fwrapv",
    "-ffp-contract=off",
    "-Wno-narrowing",
    "-w",
)
_AS_NVCC = (
    "-D__CUDACC__",
    "-D__NVCC__",
    "-D__CUDACC_VER_MAJOR__=12",
    "-D__CUDACC_VER_MINOR__=8",
    "-D__CUDACC_VER_BUILD__=0",
)
# See native/cpu/runtime/hooks.cpp.
_GCC_HOOKS = "--param tsan-distinguish-volatile=1 --param tsan-instrument-func-entry-exit=0"
_CLANG_HOOKS = "-mllvm -tsan-distinguish-volatile=1"
_CUDA_LIBRARY = re.compile(
    r"cu(da|blas|fft|rand|sparse|solver|dnn|pti|tensor|file|libos)|nv|npp|nccl"
)


@dataclass(frozen=True)
class Cpu:
    program: str
    is_clang: bool
    arch: str
    support: Support

    runtime_sources = ("native/cpu/runtime/runtime.cpp", WATCH)

    def compile_support(self, source: str, flags: Sequence[str]) -> Command:
        # The hand-written stack switch cannot work with a shadow stack.
        own = ["-std=gnu++17", "-fcf-protection=none", f"-DGPUCI_ARCH={self._arch_number}"]
        own += ["-D__CUDACC__", "-O1"] if source.endswith(".cu") else []
        return [*self._start(), *own, "-x", "c++", "-c", self.support.path(source)]

    def compile(self, source: str, flags: Sequence[str], output: str) -> list[Command]:
        if source.endswith((".c", ".cc", ".cpp", ".cxx")) and "cu" not in values(flags, "-x"):
            language = ["-x", "c"] if source.endswith(".c") else [_standard(flags)]
            user = [*_preprocessor_flags(flags), *_host_flags(flags)]
            return [[*self._start(), *user, *language, "-c", as_argument(source), "-o", output]]
        host, translated = f"{output}.host.ii", f"{output}.cpu.ii"
        device_pass = self.preprocess(source, flags, translated)
        volatile = f"-fsanitize=thread {_CLANG_HOOKS if self.is_clang else _GCC_HOOKS}"
        finish = [_standard(flags), *_host_flags(flags), f"@{translated}.flags"]
        return [
            self._preprocess(source, flags, host),
            self.support.frontend(
                "translate", host, translated, cpu_gaps.HEADERS, volatile, *device_pass
            ),
            [self.program, *_CODE_FLAGS, *finish, "-c", translated, "-o", output],
        ]

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Command:
        return [*self._preprocess(source, flags, output), f"-D__CUDA_ARCH__={self._arch_number}0"]

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Command:
        return [
            self.program,
            *map(as_argument, objects),
            *linker_inputs(flags),
            *_host_flags(flags),
            *(f"-L{folder}" for folder in values(flags, "-L")),
            *(f"-l{name}" for name in values(flags, "-l") if not _CUDA_LIBRARY.match(name)),
            *(f"-Wl,{word}" for word in values(flags, "-Xlinker")),
            *("-pthread", "-lstdc++", "-lm", "-ldl", f"-Wl,{WATCHED_CALLS}", "-o", output),
        ]

    def refusal(self, paths: Sequence[str]) -> None:
        return None

    def unsupported(self, output: str) -> str | None:
        return cpu_gaps.explain(output, self.support.folder)

    @property
    def _arch_number(self) -> str:
        return self.arch.removeprefix("sm_").rstrip("af")

    def _start(self) -> Command:
        # -I and not -isystem, so that these win over a real toolkit that the user's flags name.
        folders = [self.support.path(f"native/{name}") for name in ("cpu/include", "include")]
        return [self.program, *_CODE_FLAGS, "-DGPUCI_CPU", *(f"-I{folder}" for folder in folders)]

    def _preprocess(self, source: str, flags: Sequence[str], output: str) -> Command:
        forced = ["-include", self.support.path("native/cpu/include/gpuci_cpu/prelude.h")]
        user = [_standard(flags), *_preprocessor_flags(flags), *_host_flags(flags)]
        return [
            *self._start(),
            *_AS_NVCC,
            *forced,
            *user,
            "-x",
            "c++",
            "-E",
            as_argument(source),
            "-o",
            output,
        ]


def _standard(flags: Sequence[str]) -> str:
    """The runtime's headers need C++17, which also builds nearly all older code."""
    asked = "".join(values(flags, "-std")[-1:])
    return f"-std=gnu++{asked[-2:]}" if re.fullmatch(r"c\+\+2.", asked) else "-std=gnu++17"


def _preprocessor_flags(flags: Sequence[str]) -> list[str]:
    kept = []
    for option in options(flags):
        if option.name in ("-D", "-U", "-I", "-isystem", "-include"):
            for value in re.split(r"(?<!\\),", option.value):
                kept += [option.name, value.replace("\\,", ",")]
    return kept


def _host_flags(flags: Sequence[str]) -> list[str]:
    """What -Xcompiler passes on, less warnings: translated code is not the user's to answer for."""
    words = [word for value in values(flags, "-Xcompiler") for word in value.strip("\"'").split()]
    return [word for word in words if word.startswith(("-D", "-U", "-I", "-f", "-m", "-pthread"))]
