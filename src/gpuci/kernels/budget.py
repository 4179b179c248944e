"""Works out kernels' occupancy, and holds their resources against a budget."""

import re
from collections.abc import Iterator, Sequence
from math import prod

from gpuci import archs
from gpuci.config.budgets import Budget
from gpuci.config.launches import Launch
from gpuci.config.models import KernelSettings
from gpuci.devices.occupancy import nvidia_percent
from gpuci.results.model import Resources

_LIMITED = {
    "registers": "registers",
    "spill_bytes": "bytes of spills",
    "stack_bytes": "bytes of stack",
    "shared_bytes": "bytes of shared memory",
}


def with_occupancy(
    kernels: Sequence[Resources], arch: str, settings: KernelSettings
) -> list[Resources]:
    """A kernel with several launches gets the lowest. AMD's compiler has already said."""
    if archs.language_of(arch) == "hip":
        return list(kernels)
    launches = [launch for entry in settings.launches for launch in entry.expand()]
    worked_out = []
    for kernel in kernels:
        shapes = [(prod(each.block), each.shared_bytes) for each in launches if _runs(each, kernel)]
        if not shapes and (threads := kernel.block_size or settings.block_size):
            shapes = [(threads, 0)]
        options = [(_occupancy(kernel, arch, threads, more), threads) for threads, more in shapes]
        percent, size = min(options, key=lambda each: each[0] or 0, default=(None, None))
        worked_out.append(
            kernel.model_copy(update={"occupancy_percent": percent, "block_size": size})
        )
    return worked_out


def _occupancy(kernel: Resources, arch: str, threads: int, dynamic_bytes: int) -> float | None:
    if kernel.registers is None or kernel.shared_bytes is None:
        return None
    return nvidia_percent(arch, threads, kernel.registers, kernel.shared_bytes + dynamic_bytes)


def _runs(launch: Launch, kernel: Resources) -> bool:
    """A launch may leave out namespaces, and template arguments that have defaults."""

    def plain(name: str) -> str:
        return re.sub(r"\s|(?<=\d)[ul]+\b", "", name).removeprefix("::")

    start = re.escape(plain(launch.kernel).removesuffix(">"))
    end = "[,>]" if "<" in launch.kernel else r"($|[<(])"
    return bool(re.match(rf"([^<]*::)?{start}{end}", plain(kernel.kernel)))


def breaches(kernels: Sequence[Resources], budget: Budget) -> Iterator[str]:
    if not kernels and budget.model_dump(exclude_none=True):
        yield (
            "it has a budget, but no kernel was compiled. A template needs an instantiation, "
            "or `launches`. A file with no kernel needs no budget"
        )
    for kernel in kernels:
        unknown = f"which is unknown: {kernel.why_unknown or 'the compiler gave no figure'}"
        for key, what in _LIMITED.items():
            used, limit = getattr(kernel, key), getattr(budget, key)
            if limit is not None and used is None:
                yield f"{kernel.kernel} has a budget for {what}, {unknown}"
            elif limit is not None and used > limit:
                yield f"{kernel.kernel} uses {used} {what}, and its budget is {limit}"
        if budget.occupancy is None:
            continue
        if kernel.registers is None:
            yield f"{kernel.kernel} has a budget for occupancy, {unknown}"
        elif kernel.occupancy_percent is None:
            yield (
                f"{kernel.kernel} has a budget for occupancy, which cannot be worked out. "
                "Give it __launch_bounds__, `launches` or `block_size`"
            )
        elif kernel.occupancy_percent < budget.occupancy:
            yield (
                f"{kernel.kernel} reaches {kernel.occupancy_percent:g}% occupancy, "
                f"and its budget is at least {budget.occupancy:g}%"
            )
