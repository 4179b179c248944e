"""What the targets of one run share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gpuci.engine.request import RunRequest
from gpuci.engine.tracker import JobTracker
from gpuci.jobs.job import Job

if TYPE_CHECKING:
    from gpuci.compare.pairing import Pairing
    from gpuci.compare.sides import Control


class RunState(NamedTuple):
    request: RunRequest
    tracker: JobTracker
    pairing: "Pairing | None"
    # Done once the result names its commit.
    commit_known: "asyncio.Future[None]"
    # When steps must stop for the deadline, by time.monotonic.
    stop_at: float | None
    run_control: "Callable[[Sequence[Job], Path], Awaitable[Control]]"
