"""What `gpuci gc` finds."""

from dataclasses import dataclass, field


@dataclass
class Leftover:
    target: str
    kind: str
    name: str
    # Why it should be removed. None if it may belong to a run that is still going.
    cause: str | None
    expires: float = 0
    is_removed: bool = False


@dataclass
class Sweep:
    searched: list[str] = field(default_factory=list)
    found: list[Leftover] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
