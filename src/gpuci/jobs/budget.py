"""Works out a kernel's occupancy, and holds its resources against a budget."""

from collections.abc import Iterator, Sequence

from gpuci import archs
from gpuci.config.budgets import Budget
from gpuci.devices.occupancy import nvidia_percent
from gpuci.results.model import Resources

_LIMITED = {
    "registers": "registers",
    "spill_bytes": "bytes of spills",
    "stack_bytes": "bytes of stack",
    "shared_bytes": "bytes of shared memory",
}


def with_occupancy_for(
    kernel: Resources, arch: str, block_size: int | None, shapes: Sequence[tuple[int, int]] = ()
) -> Resources:
    """`shapes` are its launches' threads and dynamic shared bytes. The lowest occupancy counts."""
    if archs.language_of(arch) == "hip":  # AMD's compiler has already said
        return kernel
    if not shapes and (threads := kernel.block_size or block_size):
        shapes = [(threads, 0)]
    options = [(_occupancy(kernel, arch, threads, more), threads) for threads, more in shapes]
    percent, size = min(options, key=lambda each: each[0] or 0, default=(None, None))
    return kernel.model_copy(update={"occupancy_percent": percent, "block_size": size})


def _occupancy(kernel: Resources, arch: str, threads: int, dynamic_bytes: int) -> float | None:
    if kernel.registers is None or kernel.shared_bytes is None:
        return None
    return nvidia_percent(arch, threads, kernel.registers, kernel.shared_bytes + dynamic_bytes)


def breaches_of(kernel: Resources, budget: Budget) -> Iterator[str]:
    name = kernel.label
    unknown = f"which is unknown: {kernel.why_unknown or 'the compiler gave no figure'}"
    for key, what in _LIMITED.items():
        used, limit = getattr(kernel, key), getattr(budget, key)
        if limit is not None and used is None:
            yield f"{name} has a budget for {what}, {unknown}"
        elif limit is not None and used > limit:
            yield f"{name} uses {used} {what}, and its budget is {limit}"
    if budget.occupancy is None:
        return
    if kernel.registers is None:
        yield f"{name} has a budget for occupancy, {unknown}"
    elif kernel.occupancy_percent is None:
        yield (
            f"{name} has a budget for occupancy, which cannot be worked out. "
            f"Give it {kernel.ways_to_give_block_size}"
        )
    elif kernel.occupancy_percent < budget.occupancy:
        yield (
            f"{name} reaches {kernel.occupancy_percent:g}% occupancy, "
            f"and its budget is at least {budget.occupancy:g}%"
        )
