"""Reads each kernel's resources from what ptxas and AMD's clang print."""

import re
from collections import Counter
from math import prod

import pycxxfilt

from gpuci.devices.occupancy import amd_percent
from gpuci.results.model import Resources

_ENTRY = re.compile(r"^ptxas info *: Compiling entry function '(\S+)' for '(\w+)'", re.MULTILINE)
_LAUNCH_BOUNDS = re.compile(r"\.entry (\S+?)\(.*\n\.(?:max|req)ntid ([\d, ]+)")
_STACK = r"(\d+) bytes (?:cumulative )?stack"
_REMARK = re.compile(r"remark: .*?(\w[\w /\[\]]*): (\S+) \[-Rpass-analysis=kernel-resource-usage\]")
_AMD_REGISTER_BYTES = 4


def from_ptxas(output: str, arch: str, relocatable: bool = False) -> list[Resources]:
    """`output` also holds the lines of PTX that name kernels and their launch bounds."""
    bounds = {
        name: prod(map(int, sizes.split(","))) for name, sizes in _LAUNCH_BOUNDS.findall(output)
    }
    _, *parts = _ENTRY.split(output)
    found = {}
    unbounded = re.findall(r"function '(\S+)' cannot be statically determined", output)
    # What follows a kernel includes the functions that it calls, whose spills are its own too.
    for symbol, built_for, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if relocatable:  # then they are compiled apart, and follow just any kernel
            text = re.split(rf"Function properties for (?!{re.escape(symbol)}$)", text, flags=re.M)[
                0
            ]
        if built_for.rstrip("af") == arch.rstrip("af"):
            found[symbol] = Resources(
                kernel=symbol,
                registers=max(_figures(text, r"Used (\d+) registers")),
                spill_bytes=sum(_figures(text, r"(\d+) bytes spill stores")),
                stack_bytes=None if symbol in unbounded else max(_figures(text, _STACK)),
                shared_bytes=max(_figures(text, r"(\d+) bytes smem")),
                block_size=bounds.get(symbol),
            )
    return _named(list(found.values()))


def _figures(text: str, pattern: str) -> list[int]:
    return [0, *map(int, re.findall(pattern, text))]


def from_clang(output: str, arch: str) -> list[Resources]:
    functions: dict[str, dict[str, int]] = {}
    figures: dict[str, int] = {}
    for key, value in _REMARK.findall(output):
        if key == "Function Name":
            figures = functions[value] = {}
        elif key == "Dynamic Stack" and value == "True":
            figures.pop("ScratchSize", None)
        elif value.isdigit():
            figures[key.partition(" [")[0].removeprefix("Total")] = int(value)
    return _named(
        [
            Resources(
                kernel=symbol,
                registers=each["VGPRs"] + each.get("AGPRs", 0) if "VGPRs" in each else None,
                scalar_registers=each.get("SGPRs"),
                spill_bytes=_AMD_REGISTER_BYTES * each.get("VGPRs Spill", 0),
                stack_bytes=each.get("ScratchSize"),
                shared_bytes=each["LDS Size"],
                occupancy_percent=amd_percent(arch, each["Occupancy"])
                if "Occupancy" in each
                else None,
            )
            for symbol, each in functions.items()
            if "LDS Size" in each  # only kernels have it
        ]
    )


def _named(kernels: list[Resources]) -> list[Resources]:
    """Parameters are shown only where they tell overloads apart."""
    signatures = [_demangle(kernel.kernel) for kernel in kernels]
    counts = Counter(map(_without_parameters, signatures))
    for kernel, signature in zip(kernels, signatures, strict=True):
        short = _without_parameters(signature)
        kernel.kernel = short if counts[short] == 1 else signature
    theirs = [kernel for kernel in kernels if not kernel.kernel.startswith("gpuci::detail::")]
    return sorted(theirs, key=lambda kernel: kernel.kernel)


def _demangle(symbol: str) -> str:
    symbol = re.sub(r"^__nv_static_.*?_(?=_Z)", "", symbol)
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
