"""Divides a target's jobs among its machines. Each takes the next job when it has room."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from gpuci.engine.tracker import JobTracker
from gpuci.jobs.job import J, Job
from gpuci.jobs.verdict import Verdict
from gpuci.util.tasks import task_group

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
        # The jobs that a machine took and left unfinished, and how many machines have left.
        self.dropped: set[Job] = set()
        self.drops = 0

    def any_free(self) -> bool:
        return self.tracker.unfinished_by_target[self._target] > len(self.taken)

    def is_free(self, job: Job) -> bool:
        return job not in self.taken and self.tracker.is_unfinished(job)


async def _always_alive() -> None:
    pass


class MachineQueue:
    """One machine's part in the work."""

    def __init__(self, assignments: Assignments) -> None:
        self._assignments, self._tracker = assignments, assignments.tracker
        self._until = self._tracker.changes.until
        self.name: str | None = None
        # Awaited before a failure is believed. It raises if the machine is what has failed.
        self.check_alive: Callable[[], Awaitable[None]] = _always_alive
        self.finished: set[Job] = set()
        self._held: set[Job] = set()
        self._load = defaultdict[str, float](float)
        self._has_ended = False

    @property
    def machines(self) -> int:
        return self._assignments.machines

    def is_free(self, job: Job) -> bool:
        return self._assignments.is_free(job)

    async def until_spare(self) -> None:
        """Returns once this machine has nothing to do, and the others have taken all the rest."""
        await self._until(
            lambda: not (self._has_ended or self._held or self._assignments.any_free())
        )

    async def until_wanted(self, jobs: Sequence[Job]) -> None:
        """Returns once one of these jobs is free, or all are finished."""
        while jobs := list(filter(self._tracker.is_unfinished, jobs)):
            if any(map(self._assignments.is_free, jobs)):
                return
            drops = self._assignments.drops
            for job in jobs:
                await self._until(partial(self._has_moved, job, drops))

    async def work_through(
        self, jobs: Sequence[J], load: Callable[[J], Load], run: Callable[[J], Awaitable[Verdict]]
    ) -> None:
        """In order, until each has been finished by this machine or another."""
        async with task_group() as group:
            while jobs := list(filter(self._tracker.is_unfinished, jobs)):
                for job in jobs:
                    await self._until(partial(self._can_decide, job, load(job)))
                    if self._assignments.is_free(job):
                        self._take(job, load(job))
                        group.create_task(self._carry_out(job, load(job), run))
                await self.until_wanted(jobs)

    def end(self) -> None:
        """Leaves what is unfinished to the other machines."""
        self._has_ended = True
        self._assignments.taken -= self._held
        self._assignments.dropped |= self._held
        self._assignments.drops += 1
        self._tracker.changes.announce()

    def _has_moved(self, job: Job, drops: int) -> bool:
        return not self._tracker.is_unfinished(job) or self._assignments.drops > drops

    def _can_decide(self, job: Job, load: Load) -> bool:
        return not self._assignments.is_free(job) or self._load[load.of] < _FULL

    def _take(self, job: Job, load: Load) -> None:
        if job in self._assignments.dropped:
            self._tracker.start_again(
                job, f"it ran again, having lost {self._tracker[job].machine}"
            )
        if self.name:
            self._tracker[job].machine = self.name
        self._assignments.taken.add(job)
        self._held.add(job)
        self._load[load.of] += load.part
        self._tracker.changes.announce()

    async def _carry_out(self, job: J, load: Load, run: Callable[[J], Awaitable[Verdict]]) -> None:
        verdict = await run(job)
        if verdict.status.is_failure:
            await self.check_alive()
        self._assignments.taken.remove(job)
        self._held.remove(job)
        self.finished.add(job)
        self._load[load.of] -= load.part
        self._tracker.finish(job, verdict)
