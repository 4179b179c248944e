"""How each kernel's resources differ from the base's."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from gpuci.results.model import JobResult, Resources

_FIGURES = ("registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy_percent")


@dataclass(frozen=True)
class ResourceChange:
    kernel: str
    # None for a kernel that is new, or has been removed.
    before: Resources | None
    after: Resources | None

    @property
    def added_spill(self) -> int:
        grown = self.before and self.after and self.after.spill_bytes - self.before.spill_bytes
        return max(grown or 0, 0)

    @property
    def lost_occupancy(self) -> bool:
        old, new = (each.occupancy_percent if each else None for each in (self.before, self.after))
        return old is not None and new is not None and new < old


def resource_changes(job: JobResult) -> list[ResourceChange]:
    """Of the kernels that differ."""
    if not job.base or job.base.resources is None or job.resources is None:
        return []
    old, new = (
        {each.kernel: each for each in side} for side in (job.base.resources, job.resources)
    )
    changes = (ResourceChange(name, old.get(name), new.get(name)) for name in new | old)
    return [each for each in changes if _figures(each.before) != _figures(each.after)]


def broken_rules(job: JobResult, rules: Collection[str]) -> Iterator[str]:
    for change in resource_changes(job):
        if not (change.before and change.after):
            continue
        before, after = change.before, change.after
        if "new_spill" in rules and change.added_spill:
            yield f"{change.kernel} spills {after.spill_bytes} bytes, up from {before.spill_bytes}"
        if "lost_occupancy" in rules and change.lost_occupancy:
            yield (
                f"{change.kernel} reaches {after.occupancy_percent:g}% occupancy, "
                f"down from {before.occupancy_percent:g}%"
            )


def _figures(kernel: Resources | None) -> list[object] | None:
    return [getattr(kernel, name) for name in _FIGURES] if kernel else None
