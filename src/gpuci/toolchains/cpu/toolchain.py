"""The cpu target: a host C++ compiler, the translator, and gpuci's own CUDA and HIP runtime."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuci import archs
from gpuci.results.model import Status
from gpuci.target_tools.flags import linker_inputs, options, values
from gpuci.toolchains.base import WATCH, Action, Command, Mode, Toolchain, Unbuildable, as_argument
from gpuci.toolchains.cpu import instrumentation, unsupported

_ARCH = "native/cpu/runtime/arch.cpp"

# Device code puns types and overflows freely, and nvcc lets narrowing in braces pass.
_CODE_FLAGS = (
    "-O2",
    "-fno-strict-aliasing",
    "-fwrapv",
    "-ffp-contract=off",
    "-ftls-model=initial-exec",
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
# The macro that nvcc defines for each of these flags. The translator reads them too.
_FLAG_MACROS = {
    "-D__CUDACC_EXTENDED_LAMBDA__": r"--?(expt-)?extended-lambda",
    "-D__CUDACC_RELAXED_CONSTEXPR__": r"--?expt-relaxed-constexpr",
    "-D__CUDACC_RDC__": r"-+(rdc|relocatable-device-code)[= ]true|-+(dc|device-c|dlto|dlink-t\S+)",
}
_AS_HIPCC = ("-D__HIPCC__", "-D__HIP__", "-D__HIP_PLATFORM_AMD__", "-D__HIP_PLATFORM_HCC__")
_GPU_LIBRARY = re.compile(
    r"cu(da|blas|fft|rand|sparse|solver|dnn|pti|tensor|file|libos)|nv|npp|nccl|amdhip|hip|roc|rccl"
)


@dataclass(frozen=True)
class Cpu(Toolchain):
    mode: Mode = "plain"

    KEY = "cxx"
    PLACES = ("$CXX", "g++", "c++", "clang++")
    MISSING = (
        "there is no C++ compiler (g++, c++ or clang++). Install g++, or give its path as `cxx`."
    )
    runtime_sources = ("native/cpu/runtime/runtime.cpp", _ARCH, WATCH)

    @staticmethod
    def describe(version_output: str) -> str | None:
        return version_output.partition("\n")[0]

    @staticmethod
    def probe_arguments(flags: Sequence[str]) -> list[list[str]]:
        return [["-print-search-dirs"], [*_host_flags(flags), "-v", "-E", "-x", "c++", "/dev/null"]]

    def compile_support(self, source: str, flags: Sequence[str], output: str) -> Action:
        # The hand-written stack switch cannot work with a shadow stack.
        own = ["-std=gnu++17", "-fcf-protection=none"]
        own += self._identity() if source == _ARCH else []
        # Every run must make the same object, or no cached link could be reused.
        own += [f"-ffile-prefix-map={self.support.folder}=/gpuci"]
        own += instrumentation.for_runtime(self.mode, self._is_clang)
        own += ["-D__CUDACC__", "-O1"] if source.endswith(".cu") else []
        action = self._plain([*own, "-x", "c++"], self.support.path(source), output)
        return replace(action, suits_other_archs=True)

    def compile(self, source: str, flags: Sequence[str], output: str) -> Action:
        # hipcc takes C++ files as HIP.
        for_host = (".c",) if self._is_hip else self.HOST_SOURCES
        if source.endswith(for_host) and "cu" not in values(flags, "-x"):
            language = ["-x", "c"] if source.endswith(".c") else [_standard(flags)]
            user = [*_preprocessor_flags(flags), *_host_flags(flags)]
            hooks = instrumentation.for_host_code(self.mode, self._is_clang)
            return self._plain([*user, *hooks, *language], source, output)
        host, translated = f"{output}.host.ii", f"{output}.cpu.ii"
        (device_pass,) = self.preprocess(source, flags, translated).commands
        volatile = " ".join(instrumentation.for_volatile(self.mode, self._is_clang))
        hooks = instrumentation.for_kernels(self.mode, self._is_clang)
        finish = [_standard(flags), *_host_flags(flags), *hooks, f"@{translated}.flags"]
        arguments = [host, translated, unsupported.HEADERS, volatile, self.mode]
        commands = [
            self._preprocess(source, flags, host),
            self.support.tool("translate", *arguments, *device_pass),
            [self.program, *_CODE_FLAGS, *finish, "-c", translated, "-o", output],
        ]
        listings = [f"{host}.d", f"{translated}.d"]
        return Action(commands, output, listings, instrumentation.ENV, preprocessed=translated)

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Action:
        command = [*self._preprocess(source, flags, output), *self._device_macros()]
        return Action([command], output, [f"{output}.d"])

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Action:
        watched = ["cudaGetLastError", "cudaDeviceReset", *instrumentation.WRAPPED[self.mode]]
        ours = self._linker_options(watched)
        command = [
            self.program,
            *map(as_argument, objects),
            *linker_inputs(flags),
            *_host_flags(flags),
            *(f"-L{folder}" for folder in values(flags, "-L")),
            *(f"-l{name}" for name in values(flags, "-l") if not _GPU_LIBRARY.match(name)),
            *(f"-Wl,{word}" for word in (*values(flags, "-Xlinker"), *ours)),
            *("-pthread", "-lstdc++", "-lm", "-ldl", "-o", output),
        ]
        return Action([command], output, links=True)

    def refusal(self, paths: Sequence[str], flags: Sequence[str]) -> Unbuildable | None:
        if values(flags, "-optf") or any(flag.startswith("@") for flag in flags):
            return Unbuildable(Status.SKIPPED, "the cpu target does not read files of options")
        return None

    def unbuildable(self, output: str) -> Unbuildable | None:
        gap = unsupported.explain(output, self.support.folder)
        return Unbuildable(Status.SKIPPED, gap) if gap else None

    @property
    def _is_clang(self) -> bool:
        return "clang" in self.name

    @property
    def _is_hip(self) -> bool:
        return archs.language_of(self.arch) == "hip"

    def _identity(self) -> list[str]:
        """Which GPU the device claims to be. HIP reports gfx942 as version 9.4."""
        number = archs.number(self.arch)
        version = (f"{number:x}"[:-1] or 0) if self._is_hip else number
        return [f"-DGPUCI_ARCH={version}", f'-DGPUCI_ARCH_NAME="{self.arch}"']

    def _device_macros(self) -> list[str]:
        if not self._is_hip:
            return [f"-D__CUDA_ARCH__={archs.number(self.arch)}0"]
        name = archs.base(self.arch).replace("-", "_")
        family = f"GFX{archs.number(self.arch) >> 8:x}"
        return [f"-D__{macro}__=1" for macro in ("HIP_DEVICE_COMPILE", "AMDGCN", name, family)]

    def _start(self) -> Command:
        # -I and not -isystem, so that gpuci's headers beat a toolkit that the user's flags name.
        folders = [self.support.path(f"native/{name}") for name in ("cpu/include", "include")]
        hip = [f"-DGPUCI_WAVEFRONT={archs.wavefront(self.arch)}"] if self._is_hip else []
        macros = ["-DGPUCI_CPU", *hip, *instrumentation.MACROS[self.mode]]
        return [self.program, *_CODE_FLAGS, *macros, *(f"-I{each}" for each in folders)]

    def _plain(self, options: Sequence[str], source: str, output: str) -> Action:
        listing = f"{output}.d"
        command = [*self._start(), *options, "-MD", "-MF", listing, "-c", as_argument(source)]
        return Action([[*command, "-o", output]], output, [listing], instrumentation.ENV)

    def _preprocess(self, source: str, flags: Sequence[str], output: str) -> Command:
        return [
            *self._start(),
            *(_AS_HIPCC if self._is_hip else _as_nvcc(flags)),
            *("-include", self.support.path("native/cpu/include/gpuci_cpu/prelude.h")),
            *(_standard(flags), *_preprocessor_flags(flags), *_host_flags(flags)),
            *("-MD", "-MF", f"{output}.d", "-x", "c++", "-E", as_argument(source), "-o", output),
        ]


def _as_nvcc(flags: Sequence[str]) -> list[str]:
    line = f" {' '.join(flags)} "
    chosen = (macro for macro, flag in _FLAG_MACROS.items() if re.search(f" ({flag}) ", line))
    return [*_AS_NVCC, *chosen]


def _standard(flags: Sequence[str]) -> str:
    """The runtime's headers need C++17, which also builds nearly all older code."""
    asked = "".join(values(flags, "-std")[-1:])
    return f"-std=gnu++{asked[-2:]}" if re.fullmatch(r"(c|gnu)\+\+2.", asked) else "-std=gnu++17"


def _preprocessor_flags(flags: Sequence[str]) -> list[str]:
    kept = []
    for option in options(flags):
        if option.name in ("-D", "-U", "-I", "-isystem", "-include"):
            for value in re.split(r"(?<!\\),", option.value):
                kept += [option.name, value.replace("\\,", ",")]
    return kept


def _host_flags(flags: Sequence[str]) -> list[str]:
    """The flags that -Xcompiler passes on. Warnings are off: they would blame translated code."""
    words = [word for value in values(flags, "-Xcompiler") for word in value.strip("\"'").split()]
    words += [flag for flag in flags if flag in ("-fopenmp", "-pthread")]  # as hipcc takes them
    return [word for word in words if word.startswith(("-D", "-U", "-I", "-f", "-m", "-pthread"))]
