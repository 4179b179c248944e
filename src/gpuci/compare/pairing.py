"""Pairs each job with its base job: the same work in the revision that --base names."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from gpuci.compare.footprints import Evidence
from gpuci.errors import GpuciError
from gpuci.jobs.job import J, Job, grouped
from gpuci.jobs.kind import JobKind
from gpuci.jobs.verdict import JobEnded
from gpuci.project.revision import Revision
from gpuci.results.model import Status

_Needs = tuple[tuple[str, str], ...]


class Pairing:
    def __init__(
        self,
        revision: Revision,
        jobs: Sequence[Job],
        kind_of: Callable[[Job], JobKind[Any]],
        is_forced: bool = False,
    ) -> None:
        """With `is_forced`, even identical code is timed."""
        self.revision, self.is_forced, self._kind_of = revision, is_forced, kind_of
        # What the base's commands were seen to do, by the `needed_as` of their jobs.
        self.evidence = defaultdict[str, Evidence](Evidence)
        self._by_need = {_as_need(own[0]): own for own in grouped(jobs, _as_need)}
        self._find = functools.cache(lambda job: kind_of(job).at(job, revision))
        self._find_needed = functools.cache(self._all_needed)
        paired = list(self._paired(job for job in jobs if job.uses_base and not job.skip))
        needs = dict.fromkeys(tuple(job.needs) for job in paired)
        # These become jobs of the run, since they may run on other targets. No report shows them.
        self.needed = list(dict.fromkeys(job for each in needs for job in self._find_needed(each)))
        self.base_jobs = [*paired, *self.needed]

    def runs_in_tree(self, job: Job) -> bool:
        return self._kind_of(job).runs_in_tree

    def is_identical(self, job: Job) -> bool:
        """A job that may read any file is the same in the base only if no file has changed."""
        return self.runs_in_tree(job) and self.revision.changes.are_none and not self.is_forced

    def job_for(self, job: J) -> J | None:
        """None if the job is new. Raises JobEnded if the base cannot run it in the same way."""
        try:
            found: J | None = self._find(job)
            self._find_needed(tuple(job.needs))
        except GpuciError as error:
            raise JobEnded(Status.ERROR, f"the base cannot run: {error}") from None
        return found

    def _paired(self, jobs: Iterable[Job]) -> Iterator[Job]:
        for job in jobs:
            with suppress(JobEnded):  # which becomes the job's verdict, once it has passed
                if not self.is_identical(job) and (found := self.job_for(job)):
                    yield found

    def _all_needed(self, needs: _Needs) -> list[Job]:
        wanted, jobs = list(needs), list[Job]()
        for need in wanted:
            jobs += self._by_need[need]
            wanted += {other for each in self._by_need[need] for other in each.needs} - {*wanted}
        return list(filter(None, map(self._find, jobs)))


def _as_need(job: Job) -> tuple[str, str]:
    return job.needed_as, job.target.name
