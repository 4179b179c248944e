"""A GPU of either vendor, and the masks that show and hide GPUs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuci.archs import Language

MASKS = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
# Some versions of HIP take an empty mask for no mask.
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}


@dataclass(frozen=True)
class Gpu:
    language: Language
    index: int
    uuid: str
    name: str
    driver: str
    arch: str | None
    # For a MIG instance, the UUID of the card that it is part of.
    parent: str | None = None
    # For an AMD GPU, its PCI bus, device and function as one number.
    location: int | None = None

    @property
    def card(self) -> str:
        return self.parent or self.uuid

    @property
    def mask(self) -> dict[str, str]:
        """The variables that show a program this GPU alone."""
        if self.language == "cuda":
            return {"CUDA_VISIBLE_DEVICES": self.uuid}
        # Both count within ROCR_VISIBLE_DEVICES, as rocminfo did, so that one is left as it is.
        return dict.fromkeys(MASKS, str(self.index))


def inherited_mask(language: Language, env: Mapping[str, str]) -> tuple[str, str] | None:
    """The variable that bounds this vendor's GPUs, and its value. HIP obeys CUDA's too."""
    names = MASKS if language == "hip" else MASKS[1:]
    return next(((name, env[name]) for name in names if name in env), None)


def apply_mask(mask: str, gpus: Sequence[Gpu], instances: Sequence[Gpu] = ()) -> list[Gpu]:
    """An entry is an index or the start of a UUID, and a bad one ends the list."""
    visible: list[Gpu] = []
    for entry in map(str.strip, mask.split(",")):
        if entry.startswith(("GPU-", "MIG-")):
            matches = [gpu for gpu in (*gpus, *instances) if gpu.uuid.startswith(entry)]
        else:
            matches = [gpu for gpu in gpus if str(gpu.index) == entry]
        if len(matches) != 1 or matches[0] in visible:
            break
        visible += matches
    return visible
