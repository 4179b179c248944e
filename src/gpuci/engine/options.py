"""How a run is carried out, as against what it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gpuci.results.model import JobResult


@dataclass(frozen=True)
class RunOptions:
    deadline: float | None = None
    hold: Literal["before", "failure", "after"] | None = None
    hold_idle: float = 900
    # Whether suites' output is shown as it comes.
    stream: bool = False
    # How many seconds a job took before, if that is known.
    expect: Callable[[JobResult], float | None] = lambda job: None
