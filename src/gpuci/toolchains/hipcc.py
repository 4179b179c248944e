"""AMD's compiler."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from gpuci.recorder.hip import REMARKS
from gpuci.results.model import Resources
from gpuci.target_tools.flags import (
    ARCH_OPTIONS,
    PER_FILE,
    is_relocatable_hip,
    linker_inputs,
    only,
    without,
)
from gpuci.toolchains import amd_remarks
from gpuci.toolchains.base import Action, Command, as_argument
from gpuci.toolchains.resources import LINKED, GpuToolchain, Printed, Unit

HOST_OPTIONS = ("--rocm-path", "--rocm-device-lib-path", "--gcc-toolchain", "--gcc-install-dir")

# harness/watch.cpp has a wrapper for each of these calls.
_WATCHED = (
    *("hipGetLastError", "hipDeviceReset", "hipLaunchKernel", "hipLaunchKernel_spt"),
    *("hipMalloc", "hipMallocManaged", "hipMallocAsync", "hipMallocPitch", "hipHostMalloc"),
    *("hipFree", "hipFreeAsync", "hipHostFree", "hipMemset", "hipMemsetAsync"),
    *("hipMemcpy", "hipMemcpyAsync", "hipMemcpyToSymbol", "hipMemcpyFromSymbol"),
    *("hipSetDevice", "hipDeviceSynchronize", "hipStreamSynchronize", "hipEventSynchronize"),
    *("hipEventRecord", "hipGraphLaunch", "hipLaunchCooperativeKernel"),
)


class Hipcc(GpuToolchain):
    KEY = "hipcc"
    PLACES = ("$ROCM_PATH/bin/hipcc", "hipcc")
    LAST_PLACES = ("/opt/rocm/bin/hipcc", "/opt/rocm*/bin/hipcc")
    MISSING = (
        "hipcc is not in ROCM_PATH, on the PATH or the login PATH, or under /opt/rocm*. "
        "Install ROCm, or give its path as `hipcc` on the target."
    )
    # On a machine that also has nvcc, hipcc may build for NVIDIA's GPUs instead.
    ENV: ClassVar[dict[str, str]] = {"HIP_PLATFORM": "amd"}
    # hipcc runs clang through a shell, and not every version escapes what it passes on.
    UNSAFE_IN_NAMES = re.compile(r"""[$`"'\\;&|<>()*?\n]""")

    @staticmethod
    def describe(version_output: str) -> str | None:
        clang = re.search(r"clang version (\d[\d.]*\d)", version_output)
        hip = re.search(r"HIP version: (\d+\.\d+)", version_output)
        return clang and " ".join(filter(None, ("hipcc", hip and hip[1], f"(clang {clang[1]})")))

    @staticmethod
    def probe_arguments(flags: Sequence[str]) -> list[list[str]]:
        # With no architecture, hipcc would look for a GPU.
        start = ["-x", "hip", "--offload-arch=gfx90a", *without(flags, *PER_FILE), "-E"]
        device_pass = ["--cuda-device-only", "-v", "/dev/null", "-o", "/dev/null"]
        return [[*start, "-print-search-dirs"], [*start, *device_pass]]

    def compile_support(self, source: str, flags: Sequence[str], output: str) -> Action:
        options = ["-x", "hip", *only(flags, *HOST_OPTIONS), "-std=c++17", "-O1", "-w", "-c"]
        return self._action(self.support.path(source), output, options)

    def compile(self, source: str, flags: Sequence[str], output: str) -> Action:
        if source.endswith(".c"):
            options = ["-x", "c", *without(flags, *ARCH_OPTIONS, "-std"), "-c"]
            return self._action(source, output, options)
        action = self._action(source, output, [*self._as_hip(flags), *REMARKS, "-c"])
        if not is_relocatable_hip(flags):
            return action
        # Relocatable code stays bitcode until the link, so a separate pass must check it.
        first = self._list_calls(source, flags, output)
        return replace(action, commands=[*first.commands, *action.commands], collect=first.collect)

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Action:
        return self._action(source, output, [*self._as_hip(flags), "--cuda-device-only", "-E"])

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Action:
        command = self._link_command([*map(as_argument, objects)], flags)
        command += ["-Wl," + ",".join(self._linker_options(_WATCHED)), "-o", output]
        return Action([command], output, env=self.ENV, links=True)

    def second_looks(
        self, units: Sequence[Unit], flags: Sequence[str], stem: str
    ) -> dict[str, Action]:
        if not is_relocatable_hip(flags):
            return {
                unit.source: self._list_calls(unit.source, unit.flags, f"{stem}{number}.s")
                for number, unit in enumerate(units)
                if amd_remarks.may_hide_spills(unit.printed)
            }
        return {LINKED: self.link_device_code(units, flags, stem)}

    def link_device_code(self, units: Sequence[Unit], flags: Sequence[str], stem: str) -> Action:
        command = self._link_command([unit.output for unit in units], flags)
        command += ["-fgpu-rdc", "--cuda-device-only", *REMARKS]
        return Action([[*command, "-o", f"{stem}.o"]], f"{stem}.o", env=self.ENV)

    def figures(self, units: Sequence[Unit], looks: Mapping[str, Printed]) -> list[Resources]:
        if LINKED in looks:
            compiled = [unit.printed for unit in units]
            return list(amd_remarks.linked_program(compiled, looks[LINKED], self.arch))
        kernels: list[Resources] = []
        for unit in units:
            listing = looks.get(unit.source, unit.printed).listing
            kernels += amd_remarks.whole_program(unit.printed, listing, self.arch)
        return kernels

    def _link_command(self, objects: Sequence[str], flags: Sequence[str]) -> Command:
        start = [self.program, f"--offload-arch={self.arch}", "--hip-link", "-x", "none"]
        return [*start, *objects, *linker_inputs(flags), *without(flags, *ARCH_OPTIONS, "-x")]

    def _list_calls(self, source: str, flags: Sequence[str], assembly: str) -> Action:
        options = [flag for flag in self._as_hip(flags) if not flag.startswith("-foffload-lto")]
        options += [*REMARKS, "-fno-gpu-rdc", "--cuda-device-only", "-S"]
        action, calls = self._action(source, assembly, options), f"{assembly}.calls"
        listing = self.support.helper("target_tools.calls", calls, assembly)
        return replace(action, commands=[*action.commands, listing], output="", collect=calls)

    def _as_hip(self, flags: Sequence[str]) -> list[str]:
        # -x comes first, or hipcc adds its own before anything named like a source, even a header.
        return ["-x", "hip", *self._harness(), *without(flags, *ARCH_OPTIONS, "-x")]

    def _action(self, source: str, output: str, options: Sequence[str]) -> Action:
        include = self.support.path("native/include")
        start = [self.program, f"--offload-arch={self.arch}", f"-I{include}"]
        command = [*start, *options, as_argument(source), "-o", output]
        # -MD lists only one pass's headers. These variables list the host's and the device's.
        listing = f"{output}.headers"
        env = self.ENV | {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": listing}
        return Action([command], output, [listing], env)
