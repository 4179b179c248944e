"""The call graphs and compiler output behind a kernel's resources, for both vendors."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pycxxfilt

from gpuci.results.model import Resources, Status
from gpuci.toolchains.base import Action, Toolchain, Unbuildable, first_error
from gpuci.util.text import one_line

# Keys of `second_looks`, whose other keys are source files. LINKED links all the device code.
# PROGRAM links a whole program, which succeeds only if the sources need no other code.
LINKED, PROGRAM = "", "/"
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class Function:
    calls: list[str] = field(default_factory=list)
    calls_pointer: bool = False
    # Only PTX gives these three fields.
    is_kernel: bool = False
    block_size: int | None = None
    allocates: bool = False
    # Only AMD's assembly gives this field.
    spill_bytes: int = 0


@dataclass(frozen=True)
class Listing:
    """What target_tools/calls.py writes."""

    functions: dict[str, Function] = field(default_factory=dict)
    # The functions that a call through a pointer may reach.
    pointed_to: list[str] = field(default_factory=list)
    is_relocatable: bool = False

    def callees(self, name: str) -> list[str]:
        function = self.functions.get(name, Function())
        return [*function.calls, *(self.pointed_to if function.calls_pointer else ())]

    def reach(self, kernel: str) -> set[str]:
        """The kernel, and every function that it may call, directly or not."""
        reached, pending = {kernel}, [kernel]
        while pending:
            new = set(self.callees(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    def calls_pointer(self, kernel: str) -> bool:
        """Whether the kernel, or any function that it reaches, calls through a pointer."""
        reached = self.reach(kernel) & self.functions.keys()
        return any(self.functions[name].calls_pointer for name in reached)


@dataclass(frozen=True)
class Printed:
    """The output of one compiler step."""

    text: str
    listing: Listing = field(default_factory=Listing)
    succeeded: bool = True

    @property
    def why_no_figures(self) -> str:
        """Why a link of device code gave no resources."""
        if self.succeeded:
            return "the linker gave no figures"
        cause = first_error(self.text) or self.text or "it did not finish"
        return f"the device code does not link: {one_line(cause, 200)}"


@dataclass(frozen=True)
class Unit:
    """A source that has been compiled."""

    source: str
    flags: Sequence[str]
    output: str
    printed: Printed


class GpuToolchain(Toolchain):
    """What nvcc and hipcc share."""

    UNSAFE_IN_NAMES: ClassVar[re.Pattern[str]]

    @abstractmethod
    def second_looks(
        self, units: Sequence[Unit], flags: Sequence[str], stem: str
    ) -> dict[str, Action]:
        """Further builds that exact figures need. Their outputs' names start with `stem`."""

    @abstractmethod
    def link_device_code(self, units: Sequence[Unit], flags: Sequence[str], stem: str) -> Action:
        """Links relocatable units, so that the linker prints the figures of all their kernels."""

    @abstractmethod
    def figures(self, units: Sequence[Unit], looks: Mapping[str, Printed]) -> list[Resources]:
        """Each kernel has its symbol for a name."""

    def resources(self, units: Sequence[Unit], looks: Mapping[str, Printed]) -> list[Resources]:
        return named(self.figures(units, looks))

    def refusal(self, paths: Sequence[str], flags: Sequence[str]) -> Unbuildable | None:
        for path in paths:
            if found := self.UNSAFE_IN_NAMES.search(path):
                cause = f"{self.KEY} cannot take the {found[0]!r} in the name {path}"
                return Unbuildable(Status.BUILD_ERROR, f"{cause}. Rename the file.")
        return None

    def _harness(self) -> list[str]:
        return ["-include", self.support.path("native/include/gpuci_prelude.h")]


def named(kernels: Iterable[Resources]) -> list[Resources]:
    """Replaces symbols with names. Parameters are shown only where they tell overloads apart."""
    signed = [(signature_of(kernel.kernel), kernel) for kernel in kernels]
    overloads = Counter(map(_without_parameters, {signature for signature, _ in signed}))
    seen = Counter[tuple[str | None, str]]()
    for signature, kernel in signed:
        short = _without_parameters(signature)
        name = one_line(short if overloads[short] == 1 else signature, _LONGEST_NAME)
        # Two sources may each have a static kernel of this name, or one may be compiled twice.
        seen[kernel.file, name] += 1
        count = seen[kernel.file, name]
        kernel.symbol = kernel.kernel
        kernel.kernel = name if count == 1 else f"{name} ({count})"
    theirs = [kernel for _, kernel in signed if not kernel.kernel.startswith("gpuci::detail::")]
    return sorted(theirs, key=lambda kernel: kernel.kernel)


def name_of(symbol: str) -> str:
    return _without_parameters(signature_of(symbol))


def signature_of(symbol: str) -> str:
    # The prefix of a static kernel gives its own length, and may hold another mangled name.
    if static := re.match(r"__nv_static_(\d+)_", symbol):
        symbol = symbol[static.end() + int(static[1]) + 1 :]
    try:
        return (pycxxfilt.demangle(symbol) or symbol).removeprefix("void ")
    except ValueError:
        return symbol


def _without_parameters(signature: str) -> str:
    depth = 0
    for index in reversed(range(len(signature))):
        depth += {")": 1, "(": -1}.get(signature[index], 0)
        if depth == 0:
            return signature[:index] if signature[index] == "(" else signature
    return signature
