"""AMD's compiler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.results.model import Resources, Status
from gpuci.toolchains.base import NO_MAIN, WATCH, Action, Obstacle, Support, as_argument, wrapped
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

_WATCHED = wrapped("hipGetLastError", "hipDeviceReset", "hipLaunchKernel")
# hipcc runs clang through a shell, and quotes only some of what it passes on.
_UNSAFE_IN_NAMES = re.compile(r"""[$`"'\\;&|<>()*?\n]""")


def describe(version_output: str) -> str | None:
    clang = re.search(r"clang version (\d[\d.]*\d)", version_output)
    hip = re.search(r"HIP version: (\d+\.\d+)", version_output)
    return clang and " ".join(filter(None, ("hipcc", hip and hip[1], f"(clang {clang[1]})")))


def survey_arguments(flags: Sequence[str]) -> list[str]:
    # With no architecture, hipcc would look for a GPU.
    host_pass = ["--offload-arch=gfx90a", "--cuda-host-only"]
    return [*without(flags, *PER_FILE), *host_pass, "-v", "-fsyntax-only", "-x", "hip", "/dev/null"]


def toolchain(program: str, name: str, arch: str, support: Support) -> "Hipcc":
    return Hipcc(program, arch, support)


@dataclass(frozen=True)
class Hipcc:
    program: str
    arch: str
    support: Support

    runtime_sources = (WATCH,)

    def compile_support(self, source: str, flags: Sequence[str], output: str) -> Action:
        options = [*only(flags, *HOST_OPTIONS), "-std=c++17", "-O1", "-w", "-c", "-x", "hip"]
        return self._action(options, self.support.path(source), output)

    def compile(self, source: str, flags: Sequence[str], output: str) -> Action:
        if source.endswith(".c"):
            return self._action(
                [*without(flags, *ARCH_OPTIONS, "-std"), "-c", "-x", "c"], source, output
            )
        remarks = "-Rpass-analysis=kernel-resource-usage"
        return self._action([*self._as_hip(flags), remarks, "-c"], source, output)

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Action:
        return self._action([*self._as_hip(flags), "--cuda-device-only", "-E"], source, output)

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Action:
        command = [self.program, f"--offload-arch={self.arch}", "--hip-link", "-x", "none"]
        command += [*map(as_argument, objects), *linker_inputs(flags)]
        command += without(flags, *ARCH_OPTIONS, "-x")
        command += ["-Wl," + ",".join([*_WATCHED, self.support.path(NO_MAIN)]), "-o", output]
        return Action([command], output, env=ENV, links=True)

    def refusal(self, paths: Sequence[str], flags: Sequence[str]) -> Obstacle | None:
        for path in paths:
            if unsafe := _UNSAFE_IN_NAMES.search(path):
                message = (
                    f"hipcc cannot take the {unsafe[0]!r} in the name {path}. Rename the file."
                )
                return Obstacle(Status.BUILD_ERROR, message)
        return None

    def obstacle(self, output: str) -> None:
        return None

    def resources(self, output: str) -> list[Resources]:
        return from_clang(output, self.arch)

    def _as_hip(self, flags: Sequence[str]) -> list[str]:
        harness = ["-include", self.support.path("native/include/gpuci_prelude.h")]
        return [*harness, *without(flags, *ARCH_OPTIONS, "-x"), "-x", "hip"]

    def _action(self, options: Sequence[str], source: str, output: str) -> Action:
        include = self.support.path("native/include")
        command = [self.program, f"--offload-arch={self.arch}", f"-I{include}", *options]
        # -MD lists what one pass read. With these, the host and device passes both add to a list.
        listing = f"{output}.headers"
        env = ENV | {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": listing}
        return Action([[*command, as_argument(source), "-o", output]], output, [listing], env)
