"""A GPU of either vendor, and the masks that show and hide GPUs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuci.archs import Language

HIP_MASK, CUDA_MASK = "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
# This mask applies first. rocminfo obeys it, and the other two masks index into it.
ROCR_MASK = "ROCR_VISIBLE_DEVICES"
CUDA_ORDER = "CUDA_DEVICE_ORDER"
# gpuci sets these for each job.
MASKS = (HIP_MASK, CUDA_MASK, CUDA_ORDER)
# Some versions of HIP take an empty mask for no mask.
NO_GPU = {CUDA_MASK: "", HIP_MASK: "-1"}
_UUID_STARTS = ("GPU-", "MIG-")


@dataclass(frozen=True)
class Gpu:
    language: Language
    index: int
    uuid: str
    name: str
    driver: str
    arch: str | None
    # For a MIG instance or an AMD partition, the UUID of the card that it is part of.
    parent: str | None = None
    # For an AMD GPU, its PCI bus, device and function as one number.
    location: int | None = None
    # Whether CUDA, counting along the bus, is sure to give this GPU the same index.
    by_index: bool = False

    @property
    def card(self) -> str:
        return self.parent or self.uuid

    @property
    def mask(self) -> dict[str, str]:
        """The variables that show a program this GPU alone."""
        if self.language == "hip":
            return {HIP_MASK: str(self.index), CUDA_MASK: str(self.index)}
        # CUDA knows a UUID by its prefix, which a Jetson's lacks.
        if self.by_index or not self.uuid.startswith(_UUID_STARTS):
            return {CUDA_MASK: str(self.index), CUDA_ORDER: "PCI_BUS_ID"}
        return {CUDA_MASK: self.uuid}


@dataclass(frozen=True)
class LostCard:
    # Its index or, where it has none, its bus address or device file.
    label: str
    why: str

    def __str__(self) -> str:
        return f"GPU {self.label} is lost ({self.why})"


@dataclass(frozen=True)
class Listing:
    """The GPUs that work, the cards that do not, and the tool's own message."""

    gpus: Sequence[Gpu] = ()
    lost: Sequence[LostCard] = ()
    said: str = ""


def inherited_mask(language: Language, env: Mapping[str, str]) -> tuple[str, str] | None:
    """The variable that bounds this vendor's GPUs, and its value. HIP obeys CUDA's too."""
    names = (HIP_MASK, CUDA_MASK) if language == "hip" else (CUDA_MASK,)
    return next(((name, env[name]) for name in names if name in env), None)


def entries_of(mask: str) -> list[str]:
    """A mask's indices and UUID prefixes. A repeat or any other entry, such as -1, ends it."""
    entries: list[str] = []
    for entry in map(str.strip, mask.split(",")):
        if entry in entries or not (entry.isdecimal() or entry.startswith(_UUID_STARTS)):
            break
        entries.append(entry)
    return entries


def apply_mask(mask: str, gpus: Sequence[Gpu], instances: Sequence[Gpu] = ()) -> list[Gpu]:
    """An entry that does not name exactly one more GPU ends the list."""
    visible: list[Gpu] = []
    for entry in entries_of(mask):
        if entry.isdecimal():
            matches = [gpu for gpu in gpus if str(gpu.index) == entry]
        else:
            named = [gpu for gpu in (*gpus, *instances) if gpu.uuid.startswith(entry)]
            matches = [gpu for gpu in named if gpu.uuid == entry] or named
        if len(matches) != 1 or matches[0] in visible:
            break
        visible += matches
    return visible
