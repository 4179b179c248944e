"""All that decides a run."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gpuci.config.load import Project
from gpuci.jobs.selection import Plan, Selection
from gpuci.results.model import JobResult


@dataclass(frozen=True)
class RunRequest:
    project: Project
    selection: Selection
    plan: Plan
    # The git ref to compare with, and whether even identical code is timed.
    base: str | None = None
    force_compare: bool = False
    deadline: float | None = None
    log_folder: Path | None = None
    fail_on_skip: bool = False
    hold: Literal["before", "failure", "after"] | None = None
    hold_idle: float = 900
    # Whether suites' output is shown as it comes.
    streams: bool = False
    # How many seconds a job took before on that architecture, if that is known.
    expect: Callable[[JobResult, str | None], float | None] = lambda job, arch: None
    started_ns: int = field(default_factory=time.time_ns)
