"""NVIDIA's compiler."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from gpuci import archs
from gpuci.results.model import Resources
from gpuci.target_tools.flags import ARCH_OPTIONS, PER_FILE, linker_inputs, only, values, without
from gpuci.toolchains import ptxas
from gpuci.toolchains.base import Action, Command, as_argument
from gpuci.toolchains.resources import LINKED, PROGRAM, GpuToolchain, Printed, Unit

# These options choose the host compiler, so gpuci's own sources need them too.
HOST_OPTIONS = ("-ccbin", "-allow-unsupported-compiler", "--allow-unsupported-compiler")
_LINK_TIME = ("-dlto", "--dlink-time-opt")
_WATCHED = (
    *("cudaGetLastError", "cudaDeviceReset", "cudaLaunchKernel", "cudaLaunchKernel_ptsz"),
    *("__cudaLaunchKernel", "__cudaLaunchKernel_ptsz"),
    *("cudaMalloc", "cudaMallocManaged", "cudaFree", "cudaSetDevice", "cudaDeviceSynchronize"),
    *("cudaMemcpy", "cudaMemcpy_ptds", "cudaMemcpyAsync", "cudaMemcpyAsync_ptsz"),
    *("cudaMemset", "cudaMemset_ptds", "cudaMemsetAsync", "cudaMemsetAsync_ptsz"),
    *("cudaStreamSynchronize", "cudaStreamSynchronize_ptsz"),
)
_RELOCATABLE = re.compile(r"-+(rdc|dc|dlto|relocatable|device-c|dlink|optf|options-file)|.*lto_\d")


class Nvcc(GpuToolchain):
    KEY = "nvcc"
    PLACES = ("$CUDA_HOME/bin/nvcc", "$CUDA_PATH/bin/nvcc", "nvcc")
    LAST_PLACES = ("/usr/local/cuda/bin/nvcc", "/usr/local/cuda*/bin/nvcc")
    MISSING = (
        "nvcc is not in CUDA_HOME, on the PATH or the login PATH, or under /usr/local/cuda*. "
        "Install the CUDA toolkit, or give its path as `nvcc` on the target. "
        "On this machine, gpuci's `cuda` extra supplies it too."
    )
    # nvcc passes names to a shell, in double quotes, and splits its options' values at commas.
    UNSAFE_IN_NAMES = re.compile(r'[$`"\\,\n]')

    @staticmethod
    def describe(version_output: str) -> str | None:
        match = re.search(r"release [\d.]+, V([\d.]+)", version_output)
        return match and f"nvcc {match[1]}"

    @staticmethod
    def probe_arguments(flags: Sequence[str]) -> list[list[str]]:
        verbose = ["-v", "-Xcompiler", "-v"]
        return [[*without(flags, *PER_FILE), *verbose, "-E", "-x", "c++", "/dev/null"]]

    def compile_support(self, source: str, flags: Sequence[str], output: str) -> Action:
        options = [*only(flags, *HOST_OPTIONS), *self._native_code(), "-O1", "-c"]
        return self._action(options, self.support.path(source), output)

    def compile(self, source: str, flags: Sequence[str], output: str) -> Action:
        if only(flags, *_LINK_TIME) and not only(flags, *ARCH_OPTIONS):
            # Emit machine code too, so that ptxas checks the file even if nothing is linked.
            number = self.arch.removeprefix("sm_")
            both = [f"-gencode=arch=compute_{number},code={k}_{number}" for k in ("sm", "lto")]
            flags = [*without(flags, *_LINK_TIME), "-rdc=true", *both]
        options = [*without(flags), *self._native_code(flags), "-c"]
        if source.endswith(self.HOST_SOURCES) and "cu" not in values(flags, "-x"):
            return self._action(options, source, output)
        folder = PurePath(output).parent
        options += [*self._harness(), "-Xptxas", "-v", "--keep", "--keep-dir", str(folder)]
        options += [] if values(flags, "-x") else ["-x", "cu"]
        calls, kept = f"{output}.calls", str(folder / PurePath(source).stem)
        number = str(archs.number(self.arch))
        listing = self.support.helper("target_tools.calls", calls, kept, number)
        action = self._action(options, source, output, listing)
        return replace(action, preprocessed=f"{kept}.cpp4.ii", collect=calls)

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Action:
        # nvcc preprocesses for one architecture only, and needs a second run to list its inputs.
        options = [*without(flags, *ARCH_OPTIONS, "-x"), *self._harness(), *self._native_code()]
        start = [*self._start(), *options, "-x", "cu", as_argument(source)]
        listing = f"{output}.d"
        commands = [[*start, "-M", "-o", listing], [*start, "-E", "-o", output]]
        return Action(commands, output, [listing])

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Action:
        command = [self.program, *map(as_argument, objects), *linker_inputs(flags)]
        command += [*without(flags, "-x"), *self._native_code(flags)]
        has_users_objects = any(not path.startswith("/") for path in objects)
        prebuilt = has_users_objects or linker_inputs(flags) or values(flags, "-l")
        if not prebuilt and not any(map(_RELOCATABLE.match, flags)):
            command.append("--no-device-link")  # that step is slower than the host link
        command += ["-Xlinker", ",".join(self._linker_options(_WATCHED))]
        return Action([[*command, "-o", output]], output, links=True)

    def second_looks(
        self, units: Sequence[Unit], flags: Sequence[str], stem: str
    ) -> dict[str, Action]:
        if not any(unit.printed.listing.is_relocatable for unit in units):
            return {}
        looks = {LINKED: self.link_device_code(units, flags, stem)}
        functions = (each for unit in units for each in unit.printed.listing.functions.values())
        if any(function.calls_pointer for function in functions):
            # Leave out prebuilt objects and libraries: gpuci cannot list their functions.
            command = self._link_of(units, without(flags, "-L", "-shared", "--shared"))
            looks[PROGRAM] = Action([[*command, "-o", f"{stem}.out"]], f"{stem}.out")
        return looks

    def link_device_code(self, units: Sequence[Unit], flags: Sequence[str], stem: str) -> Action:
        # nvlink would drop the kernels that no host code launches.
        options = ["-dlink", "-Xnvlink", "-v,-ignore-host-info", "-Xptxas", "-v"]
        return Action([[*self._link_of(units, flags), *options, "-o", f"{stem}.o"]], f"{stem}.o")

    def figures(self, units: Sequence[Unit], looks: Mapping[str, Printed]) -> list[Resources]:
        compiled = [unit.printed for unit in units]
        if LINKED in looks:
            is_whole = PROGRAM in looks and looks[PROGRAM].succeeded
            return list(ptxas.linked_program(compiled, looks[LINKED], self.arch, is_whole))
        return [kernel for each in compiled for kernel in ptxas.whole_program(each, self.arch)]

    def _link_of(self, units: Sequence[Unit], flags: Sequence[str]) -> Command:
        arch = ptxas.built_for("\n".join(unit.printed.text for unit in units), self.arch)
        start = [self.program, *(unit.output for unit in units), f"-arch={arch}"]
        options = without(flags, *ARCH_OPTIONS, "-x", "-dc", "--device-c")
        return [*start, *linker_inputs(flags), *options]

    def _action(self, options: Sequence[str], source: str, output: str, *then: Command) -> Action:
        listing = f"{output}.d"
        command = [*self._start(), *options, "-MD", "-MF", listing, as_argument(source)]
        return Action([[*command, "-o", output], *then], output, [listing])

    def _start(self) -> Command:
        return [self.program, "-I", self.support.path("native/include")]

    def _native_code(self, flags: Sequence[str] = ()) -> list[str]:
        """Asks for machine code, since a driver older than the toolkit cannot compile PTX."""
        number = self.arch.removeprefix("sm_")
        already = rf"sm_{number.rstrip('af')}[af]?\b|^native$|^all$"
        if any(re.search(already, value) for value in values(flags, *ARCH_OPTIONS)):
            return []
        if only(flags, *_LINK_TIME):  # nvcc refuses -dlto beside -gencode
            return [f"-arch={self.arch}"]
        return ["-gencode", f"arch=compute_{number},code={self.arch}"]
