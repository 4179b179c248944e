"""A run's jobs and their results: which have finished, and who is told."""

import asyncio
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from gpuci import limits
from gpuci.jobs.job import Job, too_many_items
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import Verdict
from gpuci.results.model import JobResult, RunResult
from gpuci.util.tasks import Changes

# Is told what a job is doing now, which may be nothing, or None once the job has its verdict.
Observer = Callable[[JobResult, str | None], None]
# The jobs that one entry of `needs` stands for: their name, their target and their revision.
_Need = tuple[str, str, object]


class JobTracker:
    """The result is whole at every moment: a job is `cancelled` until it ends otherwise."""

    def __init__(self, result: RunResult, jobs: Sequence[Job], log_folder: Path) -> None:
        self.result, self._log_folder = result, log_folder
        self.observe: Observer = lambda job, doing: None
        # For a line that is about no job's progress.
        self.tell: Callable[[str], None] = lambda line: None
        self.changes = Changes()
        self.unfinished_by_target = Counter[str]()
        self._folder: str | None = None
        self._logs: dict[Job, JobLog] = {}
        self._items: dict[Job, Sequence[Job]] = {}
        self._results: dict[Job, JobResult] = {}
        self._numbers: dict[Job, int] = {}
        self._next_number = itertools.count(1)
        self._unfinished: dict[Job, None] = {}
        self._members = defaultdict[_Need, dict[Job, JobResult]](dict)
        self._open = Counter[_Need]()
        self._ended = defaultdict[_Need, asyncio.Event](asyncio.Event)
        result.jobs = self._add_all(jobs)

    def __getitem__(self, job: Job) -> JobResult:
        return self._results[job]

    def unfinished(self, target: str | None = None) -> list[Job]:
        return [job for job in self._unfinished if target in (None, job.target.name)]

    def is_unfinished(self, job: Job) -> bool:
        return job in self._unfinished

    def as_listed(self, jobs: Sequence[Job]) -> list[Job]:
        """The unfinished jobs among these. A job that has listed its items gives those."""
        items = (item for job in jobs for item in self._items.get(job, [job]))
        return list(filter(self.is_unfinished, items))

    def start_again(self, job: Job, why: str) -> None:
        result = self[job]
        for key, value in self._blank_result(job):
            setattr(result, key, value)
        result.notes = [why]

    def start_log(self, job: Job) -> JobLog:
        """A job that starts again on another machine goes on in the same log."""
        if job not in self._logs:
            name = job.id.partition(":")[2]
            self._logs[job] = JobLog(self._log_folder, self._numbers[job], name)
        self[job].log = str(self._logs[job].path)
        return self._logs[job]

    def new_log(self, name: str) -> JobLog:
        return JobLog(self._log_folder, next(self._next_number), name)

    def set_folder(self, folder: str | None) -> None:
        self._folder = folder
        for result in self.result.jobs if folder else ():
            result.folder = folder

    def finish(self, job: Job, verdict: Verdict) -> None:
        result = self[job]
        result.status, result.message = verdict.status, verdict.message
        result.reason = verdict.reason
        self._close(job)
        self.observe(result, "" if job.revision else None)

    def replace(self, parent: Job, items: Sequence[Job]) -> None:
        """Puts the jobs that a listing gave in the place of the job that stood for them."""
        if len(self._results) + len(items) > limits.JOBS:
            raise too_many_items(len(items))
        results = self._add_all(items)
        if not parent.revision:
            place = next(n for n, each in enumerate(self.result.jobs) if each is self[parent])
            self.result.jobs[place : place + 1] = results
        self._items[parent] = items
        del self._members[_as_need(parent)][parent]
        self._close(parent)

    async def wait_for(self, job: Job, name: str, target: str) -> dict[Job, JobResult]:
        """Waits for one of the job's needs. In another revision, that may have no jobs at all."""
        if self._open[need := (name, target, job.revision)]:
            await self._ended[need].wait()
        return self._members[need]

    def has_needs_met(self, job: Job) -> bool:
        needs = [(*need, job.revision) for need in job.needs]
        results = (each for need in needs for each in self._members[need].values())
        return not any(map(self._open.get, needs)) and not any(r.status.is_failure for r in results)

    def _blank_result(self, job: Job) -> JobResult:
        fields = {"id": job.id, "name": job.label, "target": job.target.name, "arch": job.arch}
        image = job.container.image if job.container else None
        rest = {"run": job.run, "folder": self._folder, "image": image, **job.result_fields()}
        return JobResult.model_validate(fields | rest)

    def _add_all(self, jobs: Sequence[Job]) -> list[JobResult]:
        """Returns the results that reports show."""
        for job in jobs:
            self._results[job] = self._members[_as_need(job)][job] = self._blank_result(job)
            self._numbers[job], self._unfinished[job] = next(self._next_number), None
            self.unfinished_by_target[job.target.name] += 1
            self._open[_as_need(job)] += 1
        return [self[job] for job in jobs if not job.revision]

    def _close(self, job: Job) -> None:
        del self._unfinished[job]
        self.unfinished_by_target[job.target.name] -= 1
        self._open[need := _as_need(job)] -= 1
        self.changes.announce()
        if not self._open[need]:
            self._ended[need].set()


def _as_need(job: Job) -> _Need:
    return job.needed_as, job.target.name, job.revision
