"""Explains a benchmark's change by what changed in its kernel: resources and memory counts."""

import re
from collections.abc import Iterator

from gpuci.compare.counts import count_changes, per_request
from gpuci.compare.resources import resource_changes
from gpuci.results.model import JobResult

_MOST_KERNELS = 3
# Each figure's field, with its name and its form in a report.
_RESOURCES = {
    "registers": ("registers", "{}"),
    "spill_bytes": ("spills", "{}"),
    "stack_bytes": ("stack", "{}"),
    "shared_bytes": ("shared", "{}"),
    "occupancy_percent": ("occupancy", "{:.0f}%"),
}


def likely_causes(job: JobResult, benchmark: str) -> list[str]:
    """A phrase for each kernel that changed, such as `scale: registers 32 -> 64`.

    If the benchmark is named after kernels, only they count. Otherwise all in the file do.
    """
    kernels = [each.kernel for each in job.resources or ()]
    kernels += [each.kernel for each in job.counts or ()]
    named = {kernel for kernel in kernels if _is_named(kernel, benchmark)}
    moved: dict[str, list[str]] = {}
    for kernel, figure, before, after in _figures(job):
        if before != after and (kernel in named or not named):
            moved.setdefault(kernel, []).append(f"{figure} {before} -> {after}")
    return [f"{kernel}: {', '.join(texts)}" for kernel, texts in moved.items()][:_MOST_KERNELS]


def _figures(job: JobResult) -> Iterator[tuple[str, str, str, str]]:
    """A kernel, the name of a figure, and that figure in the base and in the head."""
    for change in resource_changes(job):
        for field, (name, form) in _RESOURCES.items() if change.before and change.after else ():
            values = getattr(change.before, field), getattr(change.after, field)
            before, after = ("-" if each is None else form.format(each) for each in values)
            yield change.kernel, name, before, after
    for counted in count_changes(job):
        for cost in ("sectors", "bank_conflicts"):
            old, new = (x and per_request(x, cost) for x in (counted.before, counted.after))
            if old is not None and new is not None:
                yield counted.kernel, f"{cost.replace('_', ' ')} a request", f"{old:g}", f"{new:g}"


def _is_named(kernel: str, benchmark: str) -> bool:
    """In a file with no main(), the counts and the benchmark both have the launch's name."""
    bare = re.split("[<(]", kernel)[0].rpartition("::")[2]
    return kernel == benchmark or bare in re.findall(r"\w+", benchmark)
