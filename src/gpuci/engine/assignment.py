"""Divides a target's jobs among its machines. Each takes the next job when it has room."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gpuci.engine.tracker import JobTracker
from gpuci.jobs.job import Job
from gpuci.util.tasks import task_group

if TYPE_CHECKING:
    from gpuci.jobs.verdict import Verdict

J = TypeVar("J", bound=Job)

# Loads are sums of fractions, which are not exact.
_FULL = 1 - 1e-6


class Load(NamedTuple):
    """What part of a machine's cores, or of its GPUs, a job takes."""

    of: str
    part: float


class Assignments:
    def __init__(self, tracker: JobTracker, target: str, machines: int) -> None:
        self.tracker, self.machines, self._target = tracker, machines, target
        self.taken: set[Job] = set()
        # Those that a machine has taken and left unfinished, and how often that has happened.
        self.dropped: set[Job] = set()
        self.drops = 0

    def any_free(self) -> bool:
        return self.tracker.unsettled_count[self._target] > len(self.taken)

    def is_free(self, job: Job) -> bool:
        return job not in self.taken and self.tracker.is_unsettled(job)


class MachineQueue:
    """One machine's part in the work."""

    def __init__(self, claims: Assignments) -> None:
        self._claims, self._board, self._until = (
            claims,
            claims.tracker,
            claims.tracker.changes.until,
        )
        self.name: str | None = None
        # Awaited before a failure is believed. It raises if the machine is what has failed.
        self.vouch: Callable[[], Awaitable[None]] | None = None
        self.finished: set[Job] = set()
        self._held: set[Job] = set()
        self._load = defaultdict[str, float](float)
        self._has_ended = False

    @property
    def machines(self) -> int:
        return self._claims.machines

    def is_free(self, job: Job) -> bool:
        return self._claims.is_free(job)

    async def until_spare(self) -> None:
        """Returns once this machine has nothing to do, and the others have taken all the rest."""
        await self._until(lambda: not (self._has_ended or self._held or self._claims.any_free()))

    async def until_wanted(self, jobs: Sequence[Job]) -> None:
        """Returns once one of these is free, or all are settled."""
        while jobs := list(filter(self._board.is_unsettled, jobs)):
            if any(map(self._claims.is_free, jobs)):
                return
            drops = self._claims.drops
            for job in jobs:
                await self._until(partial(self._has_moved, job, drops))

    async def work_through(
        self, jobs: Sequence[J], load: Callable[[J], Load], run: Callable[[J], Awaitable["Verdict"]]
    ) -> None:
        """In order, until each has been settled by this machine or another."""
        async with task_group() as group:
            while jobs := list(filter(self._board.is_unsettled, jobs)):
                for job in jobs:
                    await self._until(partial(self._can_decide, job, load(job)))
                    if self._claims.is_free(job):
                        self._take(job, load(job))
                        group.create_task(self._carry_out(job, load(job), run))
                await self.until_wanted(jobs)

    def end(self) -> None:
        """Leaves what is unfinished to the other machines."""
        self._has_ended = True
        self._claims.taken -= self._held
        self._claims.dropped |= self._held
        self._claims.drops += 1
        self._board.changes.announce()

    def _has_moved(self, job: Job, drops: int) -> bool:
        return not self._board.is_unsettled(job) or self._claims.drops > drops

    def _can_decide(self, job: Job, load: Load) -> bool:
        return not self._claims.is_free(job) or self._load[load.of] < _FULL

    def _take(self, job: Job, load: Load) -> None:
        if job in self._claims.dropped:
            self._board.start_again(job, f"it ran again, having lost {self._board[job].machine}")
        if self.name:
            self._board[job].machine = self.name
        self._claims.taken.add(job)
        self._held.add(job)
        self._load[load.of] += load.part
        self._board.changes.announce()

    async def _carry_out(
        self, job: J, load: Load, run: Callable[[J], Awaitable["Verdict"]]
    ) -> None:
        verdict = await run(job)
        if self.vouch and verdict.status.is_failure:
            await self.vouch()
        self._claims.taken.remove(job)
        self._held.remove(job)
        self.finished.add(job)
        self._load[load.of] -= load.part
        self._board.settle(job, verdict.status, verdict.message)
