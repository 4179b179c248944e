"""Holds a project's kernels against its budgets."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gpuci import archs
from gpuci.config.budgets import Budget, ProjectBudget, fits
from gpuci.jobs.budget import breaches_of
from gpuci.results.model import Resources
from gpuci.toolchains.resources import name_of, signature_of


def breaches(
    kernels: Sequence[Resources], budgets: Sequence[ProjectBudget], arch: str
) -> Iterator[str]:
    budgets = [each for each in budgets if archs.within(arch, each.archs)]
    names = [_names_of(kernel) for kernel in kernels]
    for budget in budgets:
        wanted = [pattern for pattern in budget.kernels if not pattern.startswith("!")]
        for pattern in wanted:
            if not any(fits(pattern, each) for each in names):
                yield f"`{pattern}` has a budget, but no kernel or source has that name"
        if not wanted and not any(map(budget.covers, names)):
            yield "it has a budget, but no kernel that the budget is for"
    for kernel, own in zip(kernels, names, strict=True):
        limits: dict[str, Any] = {}
        for budget in (each for each in budgets if each.covers(own)):
            limits |= budget.model_dump(include={*Budget.model_fields}, exclude_none=True)
        yield from breaches_of(kernel, Budget.model_construct(**limits))


def _names_of(kernel: Resources) -> list[str]:
    """A pattern may leave out namespaces, template arguments and parameters."""
    symbol = kernel.symbol or kernel.kernel
    names = [kernel.kernel, kernel.file or ""]
    for whole in (signature_of(symbol), name_of(symbol)):
        name = whole.replace("(anonymous namespace)::", "")
        plain = re.split("[<(]", name)[0]
        for start in (0, *(scope.end() for scope in re.finditer("::", plain))):
            names += [name[start:], plain[start:]]
    return names
