"""The one loop: every target at once, and on each as many jobs as it has room for."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from gpuci.config.load import Project
from gpuci.engine.fleet import Fleet
from gpuci.engine.request import RunOptions
from gpuci.engine.tracker import JobTracker
from gpuci.jobs.job import Job, KernelTest
from gpuci.project import git
from gpuci.results.model import PAST_DEADLINE, Base, RunResult, Status, TargetResult
from gpuci.suites.plan import SuiteJob
from gpuci.util.tasks import gather

# Work stops this long before a deadline, or a fifth of a short one.
_MARGIN_SECONDS = 30


class Run:
    def __init__(
        self, project: Project, jobs: Sequence[Job], log_folder: Path, options: RunOptions
    ) -> None:
        self._project, self._options = project, options
        targets = {job.target.name: job.target for job in jobs}
        self.result = RunResult.starting_now()
        self.result.targets = [
            TargetResult(name=each.name, provider=each.provider, device=each.device)
            for each in targets.values()
        ]
        self.tracker = JobTracker(self.result, jobs, log_folder)
        if comparing := options.comparing:
            base, rules = comparing.base, project.config.regression.fail_on
            self.result.base = Base(
                ref=base.ref, commit=base.commit, warnings=base.warnings or None
            )
            is_timed = any(isinstance(job, KernelTest | SuiteJob) for job in jobs)
            self.tracker.add_removed(comparing.removed, is_timed and "removed" in rules)
        self._stop_at: float | None = None

    async def execute(self) -> None:
        # Targets stop their jobs first, and send what those have left. Then the rest is cut off.
        cut_off = None
        if deadline := self._options.deadline:
            margin = min(_MARGIN_SECONDS, deadline / 5)
            self._stop_at, cut_off = time.monotonic() + deadline - margin, deadline - margin / 2
        try:
            async with asyncio.timeout(cut_off):
                revision = asyncio.create_task(asyncio.to_thread(self._record_revision))
                await gather(self._run_target(info, revision) for info in self.result.targets)
                await revision
        except TimeoutError:
            for job in self.tracker.unsettled():
                self.tracker.settle(job, Status.CANCELLED, PAST_DEADLINE)

    def _record_revision(self) -> None:
        result, folder = self.result, self._project.folder
        result.commit, result.ref = git.commit(folder), git.ref(folder)
        result.repository, result.committed = git.repository(folder), git.commit_time(folder)
        self.tracker.set_folder(git.path_in_repository(folder))
        if not result.commit and (refusal := git.refusal(folder)):
            for target in result.targets[:1]:  # once is enough
                target.warn(f"the result has no commit: {refusal}")

    async def _run_target(self, info: TargetResult, revision: asyncio.Task[None]) -> None:
        tracker = self.tracker
        for job in tracker.unsettled(info.name):
            if job.skip:
                tracker.settle(job, Status.SKIPPED, job.skip)
        if tracker.unsettled(info.name):
            await Fleet(self._project, tracker, info, self._options, revision, self._stop_at).run()
