"""A run's jobs and their results: what has ended, and who is told."""

import asyncio
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from gpuci import limits
from gpuci.compare.footprints import Evidence
from gpuci.errors import TargetError
from gpuci.jobs.job import Job
from gpuci.jobs.log import JobLog
from gpuci.results.loading import fill_in_reasons
from gpuci.results.model import JobResult, RunResult, Status
from gpuci.suites.plan import SuiteJob
from gpuci.util.tasks import Changes

# Told what a job is doing now, which may be nothing, or None once it has its verdict.
Observer = Callable[[JobResult, str | None], None]
# A suite's name and a target's.
_Group = tuple[str, str]


class JobTracker:
    """The result is whole at every moment: a job is `cancelled` until it ends otherwise."""

    def __init__(self, result: RunResult, jobs: Sequence[Job], log_folder: Path) -> None:
        self.result, self._log_folder = result, log_folder
        self.observe: Observer = lambda job, doing: None
        # For a line that is about no job's progress.
        self.tell: Callable[[str], None] = lambda line: None
        self.changes = Changes()
        # With --base, by group.
        self.evidence = defaultdict[str, Evidence](Evidence)
        # By target.
        self.unsettled_count = Counter[str]()
        self._folder: str | None = None
        self._logs: dict[Job, JobLog] = {}
        self._items: dict[Job, Sequence[SuiteJob]] = {}
        self._results: dict[Job, JobResult] = {}
        self._numbers: dict[Job, int] = {}
        self._next_number = itertools.count(1)
        self._unsettled: dict[Job, None] = {}
        self._groups: dict[_Group, dict[SuiteJob, None]] = defaultdict(dict)
        self._open: dict[_Group, set[Job]] = defaultdict(set)
        self._group_ended: dict[_Group, asyncio.Event] = defaultdict(asyncio.Event)
        result.jobs = self._add_all(jobs)

    def __getitem__(self, job: Job) -> JobResult:
        if job.is_base and job not in self._results:  # a twin, which runs as a part of its job
            self._results[job] = self._blank_result(job)
        return self._results[job]

    def unsettled(self, target: str | None = None) -> list[Job]:
        return [job for job in self._unsettled if target in (None, job.target.name)]

    def is_unsettled(self, job: Job) -> bool:
        return job in self._unsettled

    def as_listed(self, jobs: Sequence[SuiteJob]) -> list[SuiteJob]:
        """Those that are unsettled, with the items of any that has been listed since."""
        items = (item for job in jobs for item in self._items.get(job, [job]))
        return list(filter(self.is_unsettled, items))

    def count_ready(self, legs: Sequence[Sequence[SuiteJob]]) -> float:
        """The unsettled jobs whose needs have passed. A listing may yet give any number."""
        met = (own for own in legs if all(map(self._has_passed, own[0].needs)))
        jobs = (job for own in met for job in self.as_listed(own))
        return sum(math.inf if job.suite.items_from and job.item is None else 1 for job in jobs)

    def start_again(self, job: Job, why: str) -> None:
        result = self[job]
        for key, value in self._blank_result(job):
            setattr(result, key, value)
        result.notes = [why]

    def start_log(self, job: Job) -> JobLog:
        """A job that starts again on another machine goes on in the same log."""
        if job not in self._logs:
            self._logs[job] = JobLog(self._log_folder, self._numbers[job], job.id)
        self[job].log = str(self._logs[job].path)
        return self._logs[job]

    def other_log(self, name: str) -> JobLog:
        return JobLog(self._log_folder, next(self._next_number), f"log:{name}")

    def set_folder(self, folder: str | None) -> None:
        self._folder = folder
        for result in self.result.jobs if folder else ():
            result.folder = folder

    def add_removed(self, names: Sequence[str], is_forbidden: bool) -> None:
        """What only the base has."""
        base = self.result.base
        assert base
        new = [name for name in names if name not in base.removed]
        base.removed = [*base.removed, *new]
        if new and is_forbidden:
            errors = (f"{name} is removed, which `fail_on` forbids" for name in new)
            self.result.errors = [*(self.result.errors or ()), *errors]

    def settle(self, job: Job, status: Status, message: str) -> None:
        result = self[job]
        result.status, result.message, result.reason = status, message, None
        fill_in_reasons(result)
        self._close(job)
        self.observe(result, "" if job.is_base else None)

    def replace(self, parent: SuiteJob, items: Sequence[SuiteJob]) -> None:
        """Puts the jobs that a listing gave in the place of the one that stood for them."""
        if len(self._results) + len(items) > limits.JOBS:
            raise too_many_items(len(items))
        results = self._add_all(items)
        if not parent.is_base:
            place = next(n for n, each in enumerate(self.result.jobs) if each is self[parent])
            self.result.jobs[place : place + 1] = results
        self._items[parent] = items
        del self._groups[_group_of(parent)][parent]
        self._close(parent)

    async def wait_for(self, suite: str, target: str) -> list[SuiteJob]:
        await self._group_ended[suite, target].wait()
        return list(self._groups[suite, target])

    def _has_passed(self, group: _Group) -> bool:
        statuses = (self[job].status for job in self._groups[group])
        return not self._open[group] and not any(each.is_failure for each in statuses)

    def _blank_result(self, job: Job) -> JobResult:
        result = JobResult(
            id=job.id, name=job.label, target=job.target.name, arch=job.arch, folder=self._folder
        )
        result.run = job.run
        if job.container:
            result.image = job.container.image
        if isinstance(job, SuiteJob):
            result.suite, result.item, result.level = job.suite.name, job.item, job.level
        return result

    def _add_all(self, jobs: Sequence[Job]) -> list[JobResult]:
        """Returns the results that are reported."""
        results = {job: self._add(job) for job in jobs}
        return [result for job, result in results.items() if not job.is_base]

    def _add(self, job: Job) -> JobResult:
        result = self._blank_result(job)
        self.unsettled_count[job.target.name] += 1
        if isinstance(job, SuiteJob):
            self._groups[_group_of(job)][job] = None
            self._open[_group_of(job)].add(job)
        self._results[job], self._unsettled[job] = result, None
        self._numbers[job] = next(self._next_number)
        return result

    def _close(self, job: Job) -> None:
        del self._unsettled[job]
        self.unsettled_count[job.target.name] -= 1
        self.changes.announce()
        if isinstance(job, SuiteJob):
            self._open[_group_of(job)].remove(job)
            if not self._open[_group_of(job)]:
                self._group_ended[_group_of(job)].set()


def too_many_items(count: int) -> TargetError:
    return TargetError(
        f"with its {count:,} items, the run has more than {limits.JOBS:,} jobs, "
        "the limit. List files, not single tests"
    )


def _group_of(job: SuiteJob) -> _Group:
    return job.group, job.target.name
