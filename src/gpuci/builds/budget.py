"""Holds a project's kernels against its budgets."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gpuci import archs
from gpuci.config.budgets import Budget, ProjectBudget, fits
from gpuci.jobs.budget import breaches_of
from gpuci.results.model import Resources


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
    """A pattern may leave out namespaces, and template arguments."""
    name = re.sub(r" \(\d+\)$", "", kernel.kernel).replace("(anonymous namespace)::", "")
    plain = re.split("[<(]", name)[0]
    scopes = [0, *(each.end() for each in re.finditer("::", plain))]
    names = (whole[start:] for whole in (name, plain) for start in scopes)
    return [kernel.kernel, kernel.file or "", *names]
