"""How a run is carried out, as against what it runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from gpuci.results.model import JobResult

if TYPE_CHECKING:
    from gpuci.project.revision import Revision


@dataclass(frozen=True)
class Comparing:
    base: "Revision"
    # Whether identical code is timed all the same.
    is_forced: bool
    removed: Sequence[str]
    # Whose files `base` has.
    side: str = "base"


@dataclass(frozen=True)
class RunOptions:
    comparing: Comparing | None = None
    deadline: float | None = None
    hold: Literal["before", "failure", "after"] | None = None
    hold_idle: float = 900
    # Whether suites' output is shown as it comes.
    stream: bool = False
    # How many seconds a job took before, if that is known.
    expect: Callable[[JobResult, str | None], float | None] = lambda job, arch: None
    # A change to the checkout after this may be one that no target was sent.
    started_ns: int = field(default_factory=time.time_ns)
