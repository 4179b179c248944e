"""Chooses the targets of a run."""

import re
from collections.abc import Sequence

from gpuci.config.targets import LocalTarget, Target
from gpuci.errors import GpuciError, did_you_mean

CPU = LocalTarget(name="cpu", provider="local", device="cpu")
LOCAL_GPU = LocalTarget(name="local", provider="local")


class ForWantOfAGpu(LocalTarget):
    """The CPU, when nobody asked for it. The machine may have lost its driver."""


FALLBACK = ForWantOfAGpu(**CPU.model_dump(exclude_unset=True))


def default_targets(configured: Sequence[Target], has_gpu_driver: bool) -> list[Target]:
    return list(configured) or [LOCAL_GPU if has_gpu_driver else CPU]


def this_machine(configured: Sequence[Target]) -> Target:
    """A configured local target knows where its compilers are."""
    return next((each for each in configured if each.provider == "local"), LOCAL_GPU)


def select_targets(defaults: Sequence[Target], filters: Sequence[str]) -> list[Target]:
    """An exact name wins; otherwise a filter matches part of a name or a gpu."""
    by_name = {CPU.name: CPU} | {target.name: target for target in defaults}
    chosen: dict[str, Target] = {}
    # An empty filter is a workflow's unset variable, and means no filter.
    for wanted in filter(_fold, filters):
        exact = [target for name, target in by_name.items() if _fold(name) == _fold(wanted)]
        partial = [
            target
            for target in defaults
            if _fold(wanted) in _fold(target.name) or _fold(wanted) in _fold(target.gpu or "")
        ]
        matches = [by_name[wanted]] if wanted in by_name else exact or partial
        if not matches:
            raise GpuciError(f"no target matches `{wanted}`. {did_you_mean(wanted, by_name)}")
        chosen |= {target.name: target for target in matches}
    return list(chosen.values() or defaults)


def with_one_like(here: Target, targets: Sequence[Target]) -> list[Target]:
    """Adds the local target `here`, unless a local target in the list can do its work."""
    is_as_good = (t.provider == "local" and here.device in (t.device, "gpu") for t in targets)
    return list(targets) if any(is_as_good) else [*targets, here]


def _fold(text: str) -> str:
    return re.sub(r"[\s_]", "", text.casefold())
