"""Works out each NVIDIA kernel's resources from what ptxas and nvlink print, and from its calls."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from gpuci import archs
from gpuci.results.model import Resources
from gpuci.toolchains.resources import Function, Listing, Printed, name_of

_RUN = re.compile(r"^ptxas info *: \d+ bytes gmem", re.MULTILINE)
_ENTRY = re.compile(r"^ptxas info *: Compiling entry function '(\S+)' for '(\w+)'", re.MULTILINE)
# The number after a $ marks ptxas's own copy of a function.
_FUNCTION = re.compile(
    r"Function properties for (\S+?)(?:\$\d+)?\n *(\d+) bytes stack frame, (\d+) bytes spill stores"
)
_USED = re.compile(r"Used (\d+) registers(.*)")
# nvlink names the target only if it links for several.
_LINKED = re.compile(
    r"Function properties for '(\S+)':(?: \(target: (\w+)\))?.*\n"
    r".*used (\d+) registers,.* (\d+) stack, (\d+) bytes smem"
)
_UNBOUNDED = re.compile(r"function '(\S+)' cannot be statically determined")
# The driver's functions, and the device runtime's, which nvcc links by itself.
_CUDAS_OWN = re.compile(
    r"vprintf|malloc|free|__assertfail|__cuda_syscall\w*"
    r"|(__cudaCDP|cuda(CG|Graph|GetCurrentGraph|GetParameterBuffer|LaunchDevice))\w*"
)
_UNSEEN_TARGETS = (
    "it calls through a pointer or a virtual function, which any file of its program may define. "
    "Build them all together, with the one that has main()"
)
_NO_CODE = "nvcc made no machine code for {}"
# Only for sm_90, nvlink's figure includes the shared memory that the system reserves.
_RESERVED_SHARED_BYTES = {90: 1024}


@dataclass
class _Figures:
    """What ptxas printed for one architecture."""

    kernels: dict[str, Resources] = field(default_factory=dict)
    # In a whole program, ptxas compiles and lists a function again for each calling kernel.
    spills_under: dict[str, dict[str, int]] = field(default_factory=dict)
    spills: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    # The kernels that ptxas compiled for other GPUs.
    for_others: set[str] = field(default_factory=set)


def built_for(output: str, arch: str) -> str:
    """The architecture that ptxas built for. Flags may have chosen sm_90a for an sm_90."""
    built = (each for _, each in _ENTRY.findall(output) if _is_same(each, arch))
    return max(built, key=lambda each: _preference(each, arch), default=arch)


def whole_program(compiled: Printed, arch: str) -> Iterator[Resources]:
    figures, listing = _read_ptxas(compiled.text, arch), compiled.listing
    unbounded = _UNBOUNDED.findall(compiled.text)
    for symbol in _kernels(figures, listing):
        if kernel := figures.kernels.get(symbol):
            yield _with_callees(kernel, figures, listing, symbol in unbounded)
        else:
            yield Resources(kernel=symbol, why_unknown=_NO_CODE.format(arch))


def linked_program(
    units: Sequence[Printed], link: Printed, arch: str, is_whole: bool
) -> Iterator[Resources]:
    """Until the link, a kernel's figures leave out its callees, and shared memory in templates."""
    listing = _merged([unit.listing for unit in units])
    unbounded = _UNBOUNDED.findall(link.text)
    if _ENTRY.search(link.text):  # with -dlto the link runs ptxas, perhaps on a whole program
        figures = _read_ptxas(link.text, arch)
        linked = figures.kernels | _read_nvlink(link.text, arch)
    else:
        figures = _read_ptxas("\n".join(unit.text for unit in units), arch)
        linked = _read_nvlink(link.text, arch)
    for symbol in _kernels(figures, listing):
        if symbol in figures.for_others and symbol not in figures.kernels:
            yield Resources(kernel=symbol, why_unknown=_NO_CODE.format(arch))
        # nvlink goes on after an undefined reference, and only its callers' figures are wrong.
        elif not link.succeeded and (why := _why_unseen(symbol, listing)):
            yield Resources(kernel=symbol, why_unknown=why)
        elif symbol in linked and not is_whole and listing.calls_pointer(symbol):
            yield Resources(kernel=symbol, why_unknown=_UNSEEN_TARGETS)
        elif symbol in linked:
            yield _with_callees(linked[symbol], figures, listing, symbol in unbounded)
        else:
            yield Resources(kernel=symbol, why_unknown=link.why_no_figures)


def _read_nvlink(output: str, arch: str) -> dict[str, Resources]:
    reserved = _RESERVED_SHARED_BYTES.get(archs.number(arch), 0)
    ours = (each for each in _LINKED.findall(output) if _is_same(each[1] or arch, arch))
    ranked = sorted(ours, key=lambda each: _preference(each[1], arch))
    return {
        symbol: Resources(
            kernel=symbol,
            registers=int(registers),
            stack_bytes=int(stack),
            shared_bytes=int(shared) - (reserved if int(shared) >= reserved else 0),
        )
        for symbol, _, registers, stack, shared in ranked
    }


def _read_ptxas(output: str, arch: str) -> _Figures:
    figures = _Figures()
    for run in sorted(_RUN.split(output), key=lambda run: _preference(built_for(run, arch), arch)):
        start, *parts = _ENTRY.split(run)
        entries = list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
        ours = {symbol: text for symbol, built, text in entries if _is_same(built, arch)}
        figures.for_others |= {symbol for symbol, _, _ in entries} - ours.keys()
        if entries and not ours:
            continue
        for name, _, spilled in _FUNCTION.findall("".join([start, *ours.values()])):
            figures.spills[name] = max(figures.spills[name], int(spilled))
        for symbol, text in ours.items():
            functions, used = _FUNCTION.findall(text), _USED.search(text)
            if not used or not functions:
                continue
            figures.spills_under[symbol] = {name: int(spilled) for name, _, spilled in functions}
            figures.kernels[symbol] = Resources(
                kernel=symbol,
                registers=int(used[1]),
                stack_bytes=max(int(functions[0][1]), _bytes_of("cumulative stack", used[2])),
                shared_bytes=_bytes_of("smem", used[2]),
            )
    return figures


def _with_callees(
    kernel: Resources, figures: _Figures, listing: Listing, is_unbounded: bool
) -> Resources:
    symbol = kernel.kernel
    kernel.block_size = listing.functions.get(symbol, Function()).block_size
    if why := _why_unseen(symbol, listing):
        kernel.stack_bytes, kernel.why_unknown = None, why
        return kernel
    reached = listing.reach(symbol)
    if (under := figures.spills_under.get(symbol)) is None:
        kernel.why_unknown = "ptxas gave no figures"
    else:
        # A function that is in no PTX file is one of ptxas's own helpers.
        counted = reached | (under.keys() - listing.functions.keys())
        kernel.spill_bytes = sum(under.get(name, figures.spills[name]) for name in counted)
    by_nvcc = "nvcc finds no bound for its stack" if is_unbounded else None
    if why := _why_unbounded(reached, listing) or by_nvcc:
        kernel.stack_bytes, kernel.why_unknown = None, why
    return kernel


def _why_unbounded(reached: set[str], listing: Listing) -> str | None:
    """Finds alloca and recursion. ptxas reports neither in an optimised build."""
    if any(listing.functions.get(name, Function()).allocates for name in reached):
        return "it uses alloca"
    try:
        TopologicalSorter({name: listing.callees(name) for name in sorted(reached)}).prepare()
    except CycleError as cycle:
        return f"{name_of(cycle.args[1][0])} may call itself"
    return None


def _why_unseen(kernel: str, listing: Listing) -> str | None:
    """Why the listing lacks some of the kernel's code, or None if it has all of it."""
    if kernel not in listing.functions:
        return "gpuci could not read the kernel's PTX"
    # In a whole program, ptxas accepts no undefined function but the driver's.
    undefined = listing.reach(kernel) - listing.functions.keys() if listing.is_relocatable else ()
    foreign = sorted(name for name in undefined if not _CUDAS_OWN.fullmatch(name))
    return (
        f"it calls {name_of(foreign[0])}, which no file built with it defines" if foreign else None
    )


def _merged(listings: Sequence[Listing]) -> Listing:
    """Static functions that share a name become one function, with the calls of them all."""
    functions: dict[str, Function] = {}
    for name, new in (pair for listing in listings for pair in listing.functions.items()):
        old = functions.get(name, new)
        functions[name] = replace(
            old,
            calls=sorted({*old.calls, *new.calls}),
            calls_pointer=old.calls_pointer or new.calls_pointer,
            allocates=old.allocates or new.allocates,
        )
    pointed_to = sorted({name for listing in listings for name in listing.pointed_to})
    return Listing(functions, pointed_to, is_relocatable=True)


def _kernels(figures: _Figures, listing: Listing) -> list[str]:
    listed = (name for name, function in listing.functions.items() if function.is_kernel)
    return sorted({*figures.kernels, *listed})


def _bytes_of(what: str, line: str) -> int:
    found = re.search(rf"(\d+) bytes {what}", line)
    return int(found[1]) if found else 0


def _is_same(arch: str, other: str) -> bool:
    return archs.base(arch) == archs.base(other)


def _preference(built: str, arch: str) -> tuple[bool, bool, bool]:
    """Of code for sm_90 and for sm_90a, the GPU runs the second. A job may name its variant."""
    return built == arch != archs.base(arch), built.endswith("a"), built.endswith("f")
