"""AMD's compiler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.results.model import Resources
from gpuci.toolchains.base import (
    NO_MAIN,
    WATCH,
    Action,
    Obstacle,
    Support,
    as_argument,
    refuse_names,
    wrapped,
)
from gpuci.toolchains.flags import ARCH_OPTIONS, PER_FILE, linker_inputs, only, without
from gpuci.toolchains.resources import from_clang

KEY = "hipcc"
PLACES: Sequence[str] = ("$ROCM_PATH/bin/hipcc", "hipcc")
LAST_PLACES: Sequence[str] = ("/opt/rocm/bin/hipcc", "/opt/rocm*/bin/hipcc")
MISSING = (
    "hipcc is not in ROCM_PATH, on the PATH or the login PATH, or under /opt/rocm*. "
    "Install ROCm, or give its path as `hipcc` on the target."
)
# Where it also finds nvcc, hipcc may build for NVIDIA's GPUs instead.
ENV = {"HIP_PLATFORM": "amd"}
HOST_OPTIONS = ("--rocm-path", "--rocm-device-lib-path", "--gcc-toolchain", "--gcc-install-dir")

# harness/watch.cpp has a wrapper for each.
_WATCHED = wrapped(
    *("hipGetLastError", "hipDeviceReset", "hipLaunchKernel", "hipLaunchKernel_spt"),
    *("hipMalloc", "hipMallocManaged", "hipMallocAsync", "hipMallocPitch", "hipHostMalloc"),
    *("hipFree", "hipFreeAsync", "hipHostFree", "hipMemset", "hipMemsetAsync"),
    *("hipMemcpy", "hipMemcpyAsync", "hipMemcpyToSymbol", "hipMemcpyFromSymbol"),
    *("hipSetDevice", "hipDeviceSynchronize", "hipStreamSynchronize", "hipEventSynchronize"),
    *("hipEventRecord", "hipGraphLaunch", "hipLaunchCooperativeKernel"),
)
# hipcc runs clang through a shell, and not every version escapes what it passes on.
_UNSAFE_IN_NAMES = re.compile(r"""[$`"'\\;&|<>()*?\n]""")


def describe(version_output: str) -> str | None:
    clang = re.search(r"clang version (\d[\d.]*\d)", version_output)
    hip = re.search(r"HIP version: (\d+\.\d+)", version_output)
    return clang and " ".join(filter(None, ("hipcc", hip and hip[1], f"(clang {clang[1]})")))


def survey_arguments(flags: Sequence[str]) -> list[list[str]]:
    # With no architecture, hipcc would look for a GPU.
    start = ["-x", "hip", "--offload-arch=gfx90a", *without(flags, *PER_FILE), "-E"]
    device_pass = ["--cuda-device-only", "-v", "/dev/null", "-o", "/dev/null"]
    return [[*start, "-print-search-dirs"], [*start, *device_pass]]


def toolchain(program: str, name: str, arch: str, support: Support) -> "Hipcc":
    return Hipcc(program, arch, support)


@dataclass(frozen=True)
class Hipcc:
    program: str
    arch: str
    support: Support

    runtime_sources = (WATCH,)

    def compile_support(self, source: str, flags: Sequence[str], output: str) -> Action:
        options = ["-x", "hip", *only(flags, *HOST_OPTIONS), "-std=c++17", "-O1", "-w", "-c"]
        return self._action(self.support.path(source), output, options)

    def compile(self, source: str, flags: Sequence[str], output: str) -> Action:
        if source.endswith(".c"):
            options = ["-x", "c", *without(flags, *ARCH_OPTIONS, "-std"), "-c"]
            return self._action(source, output, options)
        options = [*self._as_hip(flags), "-Rpass-analysis=kernel-resource-usage"]
        # Relocatable code stays bitcode until it is linked, so a pass of its own must finish it.
        finishing = [[*options, "-fno-gpu-rdc", "--cuda-device-only", "-S"]]
        return self._action(
            source, output, *(finishing if "-fgpu-rdc" in flags else []), [*options, "-c"]
        )

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Action:
        return self._action(source, output, [*self._as_hip(flags), "--cuda-device-only", "-E"])

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Action:
        command = [self.program, f"--offload-arch={self.arch}", "--hip-link", "-x", "none"]
        command += [*map(as_argument, objects), *linker_inputs(flags)]
        command += without(flags, *ARCH_OPTIONS, "-x")
        command += ["-Wl," + ",".join([*_WATCHED, self.support.path(NO_MAIN)]), "-o", output]
        return Action([command], output, env=ENV, links=True)

    def refusal(self, paths: Sequence[str], flags: Sequence[str]) -> Obstacle | None:
        return refuse_names(KEY, _UNSAFE_IN_NAMES, paths)

    def obstacle(self, output: str) -> None:
        return None

    def resources(self, output: str, flags: Sequence[str]) -> list[Resources]:
        return from_clang(output, self.arch)

    def _as_hip(self, flags: Sequence[str]) -> list[str]:
        harness = ["-include", self.support.path("native/include/gpuci_prelude.h")]
        # Until it has seen -x, hipcc puts one before anything named like a source, even a header.
        return ["-x", "hip", *harness, *without(flags, *ARCH_OPTIONS, "-x")]

    def _action(self, source: str, output: str, *passes: Sequence[str]) -> Action:
        include = self.support.path("native/include")
        start = [self.program, f"--offload-arch={self.arch}", f"-I{include}"]
        commands = [[*start, *options, as_argument(source), "-o", output] for options in passes]
        # -MD lists what one pass read. With these, the host and device passes both add to a list.
        listing = f"{output}.headers"
        env = ENV | {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": listing}
        return Action(commands, output, [listing], env)
