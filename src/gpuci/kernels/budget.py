"""The occupancy and the budget of one file's kernels."""

import re
from collections.abc import Iterator, Sequence
from math import prod

from gpuci.config.budgets import Budget
from gpuci.config.launches import Launch
from gpuci.config.models import KernelSettings
from gpuci.jobs.budget import breaches_of, with_occupancy_for
from gpuci.results.model import Resources


def with_occupancy(
    kernels: Sequence[Resources], arch: str, settings: KernelSettings
) -> list[Resources]:
    launches = [launch for entry in settings.launches for launch in entry.expand()]

    def shapes(kernel: Resources) -> list[tuple[int, int]]:
        return [(prod(each.block), each.shared_bytes) for each in launches if _runs(each, kernel)]

    return [with_occupancy_for(each, arch, settings.block_size, shapes(each)) for each in kernels]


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
        yield from breaches_of(kernel, budget)
