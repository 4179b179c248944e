"""One target's machines: gets each, sets it to work, and replaces any that is lost."""

import asyncio
import time
from collections.abc import Awaitable

from gpuci.config.clouds import CloudTarget
from gpuci.config.load import Project
from gpuci.config.targets import LeasedTarget
from gpuci.engine.assignment import Assignments, MachineQueue
from gpuci.engine.request import RunOptions
from gpuci.engine.tracker import JobTracker
from gpuci.errors import MachineLost, TargetError
from gpuci.machine.connection import Connection, connect
from gpuci.machine.manifest import Manifest, make_manifest
from gpuci.providers.acquire import acquire
from gpuci.providers.leases.usage import Usage
from gpuci.results.model import Status, TargetResult
from gpuci.suites.plan import SuiteJob, by_leg
from gpuci.util.tasks import gather, unless

# Work stops this long before a time limit, or a tenth of a short one, or the provider would first.
_MARGIN_SECONDS = 10


class Fleet:
    def __init__(
        self,
        project: Project,
        tracker: JobTracker,
        info: TargetResult,
        options: RunOptions,
        revision: "asyncio.Future[None]",
        stop_at: float | None,
    ) -> None:
        self._project, self._board, self._info, self._options = project, tracker, info, options
        self._revision, self._stop_at = revision, stop_at
        self._jobs = tracker.unsettled(info.name)
        self._suites = [job for job in self._jobs if isinstance(job, SuiteJob)]
        self._legs = by_leg(self._suites)
        self._target = self._jobs[0].target
        self._leased = self._target if isinstance(self._target, LeasedTarget) else None
        self._retries = self._leased.retries if self._leased else 0
        self._claims = Assignments(tracker, info.name, self._machines_of_use())
        secrets = {name for suite in project.config.suites for name in suite.secrets}
        self._usage = Usage(
            tracker.result, info, lambda text: tracker.tell(f"{info.name}: {text}"), secrets
        )
        self._troubles: list[str] = []
        self._machines_kept = 0

    async def run(self) -> None:
        try:
            await self._run_machines()
        except (TargetError, OSError) as error:
            self._troubles.append(str(error))
        finally:
            self._report_troubles()

    def _machines_of_use(self) -> int:
        count = self._leased.count if self._leased else 1
        may_be_many = any(job.suite.items_from for job in self._suites)
        return count if may_be_many else min(count, len(self._jobs))

    async def _run_machines(self) -> None:
        # First, so that a project that is too large to send costs no rental.
        is_here = self._target.provider == "local"
        own = [job for job in self._jobs if not job.is_base]
        manifest = await asyncio.to_thread(make_manifest, self._project, own, is_here)
        if self._leased and self._suites:
            from gpuci.suites.needs import until_any_can_start

            await until_any_can_start(self._board, self._legs)
        work = gather(self._keep_a_machine(manifest) for _ in range(self._claims.machines))
        budget = self._target.max_cost if isinstance(self._target, CloudTarget) else None
        if budget is None:
            await work
        elif not await unless(self._usage.until_spent(budget), work):
            raise TargetError(f"its machines have cost ${budget:g}, which is its `max_cost`")

    async def _keep_a_machine(self, manifest: Manifest) -> None:
        await self._board.changes.until(self._wants_another)
        self._machines_kept += 1
        try:
            await self._use_machines_in_turn(manifest)
        finally:
            self._machines_kept -= 1
            self._board.changes.announce()

    def _wants_another(self) -> bool:
        """Not for jobs that still wait for others, since it would be paid for and idle."""
        if not (self._suites and self._machines_kept):
            return True
        return self._board.count_ready(self._legs) > self._machines_kept

    async def _use_machines_in_turn(self, manifest: Manifest) -> None:
        while self._claims.any_free():
            share = MachineQueue(self._claims)
            try:
                work = self._use_machine(share, manifest)
                await (unless(share.until_spare(), work) if share.machines > 1 else work)
                return
            except (TargetError, OSError) as error:
                self._troubles.append(str(error))
                if self._leased:
                    self._usage.tell(str(error))
                if not isinstance(error, MachineLost) or not self._retries:
                    return
                self._retries -= 1

    async def _use_machine(self, share: MachineQueue, manifest: Manifest) -> None:
        async with acquire(self._target, self._usage) as transport:
            self._info.host_key_pinned, share.name = transport.is_pinned, transport.name
            # kubectl passes no variable on, and its own login may need one of them.
            hidden = set() if self._target.provider == "kubernetes" else self._usage.secrets
            async with connect(transport, hidden=hidden, warn=self._info.warn) as link:
                try:
                    await self._within_time_limit(link, self._work(link, share, manifest))
                finally:
                    share.end()

    async def _within_time_limit(self, connection: Connection, work: Awaitable[None]) -> None:
        if not self._leased:
            return await work
        limit = self._leased.time_limit
        try:
            async with asyncio.timeout(limit - min(_MARGIN_SECONDS, limit / 10)):
                await work
        except TimeoutError:
            raise TargetError(
                f"{connection.transport.name} has worked for {limit:g} s, its `time_limit`. "
                "Raise that, or `count`"
            ) from None
        except TargetError:
            await connection.check()
            raise

    async def _work(self, connection: Connection, share: MachineQueue, manifest: Manifest) -> None:
        # These take about as long to import as the target takes to answer.
        from gpuci.machine.machine import prepare_machine

        if self._suites:
            from gpuci.engine.suites import run_suites
        else:
            from gpuci.engine.executor import run_compiled_jobs

        tracker = self._board
        async with prepare_machine(
            connection, self._project, manifest, self._jobs, self._info, tracker
        ) as machine:

            async def vouch() -> None:
                await connection.check()
                machine.pool.check()

            if comparing := self._options.comparing:
                from gpuci.machine.other_revision import add_base

                await add_base(machine, comparing, self._jobs)
            share.vouch = vouch if self._leased else None
            if self._stop_at:
                machine.remote.deadline(self._stop_at - time.monotonic())
            if self._suites:
                await asyncio.shield(self._revision)  # its jobs are told of it
                await run_suites(machine, tracker, share, self._legs, self._options)
            else:
                await run_compiled_jobs(machine, tracker, share, self._jobs, self._options)

    def _report_troubles(self) -> None:
        """The last is the verdict of the jobs that it left, unless the run was interrupted."""
        task, left = asyncio.current_task(), self._board.unsettled(self._info.name)
        if left and self._troubles and not (task and task.cancelling()):
            self._info.error = last = self._troubles[-1]
            for job in left:
                self._board.settle(job, Status.ERROR, last)
            self._troubles = [each for each in self._troubles if each != last]
        elif left and self._usage.last_status and not self._info.python:
            self._info.warn(f"no machine had arrived. It was last: {self._usage.last_status}")
        for trouble in self._troubles:
            self._info.warn(trouble)
