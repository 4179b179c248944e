"""Works out each AMD kernel's resources from LLVM's remarks, and from its calls."""

import re
from collections.abc import Iterator, Sequence

from gpuci.devices.occupancy import amd_percent
from gpuci.results.model import Resources
from gpuci.target_tools.gpu_elf import as_in_source
from gpuci.toolchains.resources import Listing, Printed

# clang prints `FILE:1:1: remark: KEY: VALUE [-Rpass...]`. lld prints `FILE:1:0: KEY: VALUE`.
_REMARK = re.compile(
    r"(?:remark|:\d+:\d+): +(\w[\w ]*?)(?: \[[\w/]+\])?: (\S+)"
    r"(?: \[-Rpass-analysis=kernel-resource-usage\])?$",
    re.MULTILINE,
)
_REGISTER_BYTES = 4
_DYNAMIC = "it recurses, uses alloca, or calls through a pointer"

_Remarks = dict[str, str]


def may_hide_spills(compiled: Printed) -> bool:
    """Remarks omit what a kernel's callees spill. Only a kernel with scratch memory can spill."""
    return any(map(_has_scratch, _kernels(compiled.text).values()))


def whole_program(compiled: Printed, listing: Listing, arch: str) -> Iterator[Resources]:
    # Code that lld generated differs a little from the listing.
    is_exact = "remark: " in compiled.text
    for symbol, remarks in _kernels(compiled.text).items():
        yield _resources(symbol, remarks, listing, is_exact, arch)


def linked_program(units: Sequence[Printed], link: Printed, arch: str) -> Iterator[Resources]:
    """The link recompiles all device code. The units only say which kernels to report."""
    linked = _kernels(link.text)
    listings = {symbol: unit.listing for unit in units for symbol in _kernels(unit.text)}
    for unique, remarks in linked.items():
        if (symbol := as_in_source(unique)) not in listings:
            continue
        # lld goes on after an undefined symbol, and gives its callers a dynamic stack.
        if not link.succeeded and _is_dynamic(remarks):
            yield Resources(kernel=symbol, why_unknown=link.why_no_figures)
        else:
            yield _resources(symbol, remarks, listings[symbol], False, arch)
    for symbol in listings.keys() - {*map(as_in_source, linked)}:
        yield Resources(kernel=symbol, why_unknown=link.why_no_figures)


def _kernels(output: str) -> dict[str, _Remarks]:
    functions: dict[str, _Remarks] = {}
    remarks: _Remarks = {}
    for key, value in _REMARK.findall(output):
        if key == "Function Name":
            remarks = functions[value] = {}
        remarks[key.removeprefix("Total")] = value
    # Older compilers describe other functions too.
    return {symbol: each for symbol, each in functions.items() if "LDS Size" in each}


def _resources(
    symbol: str, remarks: _Remarks, listing: Listing, is_exact: bool, arch: str
) -> Resources:
    # A figure that depends on an unknown callee is printed as an expression.
    figures = {key: int(value) for key, value in remarks.items() if value.isdigit()}
    vector, waves = figures.get("VGPRs"), figures.get("Occupancy")
    own = _REGISTER_BYTES * figures.get("VGPRs Spill", 0)
    callees = _callees_spills(symbol, remarks, listing, is_exact)
    kernel = Resources(
        kernel=symbol,
        registers=None if vector is None else vector + figures.get("AGPRs", 0),
        scalar_registers=figures.get("SGPRs"),
        spill_bytes=None if callees is None else own + callees,
        stack_bytes=None if _is_dynamic(remarks) else figures.get("ScratchSize"),
        shared_bytes=figures.get("LDS Size"),
        occupancy_percent=None if waves is None else amd_percent(arch, waves),
    )
    if _is_dynamic(remarks):
        kernel.why_unknown = _DYNAMIC
    elif callees is None:
        kernel.why_unknown = "the compiler does not say what the functions that it calls spill"
    return kernel


def _callees_spills(symbol: str, remarks: _Remarks, listing: Listing, is_exact: bool) -> int | None:
    if not _has_scratch(remarks):
        return 0
    if not (kernel := listing.functions.get(symbol)):
        return None
    if not kernel.calls and not kernel.calls_pointer:
        return 0
    if not is_exact or _is_dynamic(remarks):
        return None
    return sum(listing.functions[name].spill_bytes for name in listing.reach(symbol) - {symbol})


def _has_scratch(remarks: _Remarks) -> bool:
    return remarks.get("ScratchSize") != "0" or _is_dynamic(remarks)


def _is_dynamic(remarks: _Remarks) -> bool:
    return remarks.get("Dynamic Stack", "False") != "False"
