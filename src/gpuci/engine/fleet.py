"""One target's machines: gets each, sets it to work, and replaces any that is lost."""

import asyncio
import time
from collections.abc import Awaitable
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from gpuci.config.clouds import CloudTarget
from gpuci.config.targets import LeasedTarget
from gpuci.engine import needs
from gpuci.engine.assignment import Assignments, MachineQueue
from gpuci.engine.kinds import by_kind, inputs_of
from gpuci.engine.state import RunState
from gpuci.errors import MachineLost, TargetError
from gpuci.jobs.verdict import Verdict
from gpuci.machine.connection import Connection, connect
from gpuci.machine.manifest import Manifest, make_manifest
from gpuci.project.includes import IncludeScanner
from gpuci.providers.acquire import acquire
from gpuci.providers.leases.usage import Usage
from gpuci.results.model import Status, TargetResult
from gpuci.util.tasks import gather, unless

if TYPE_CHECKING:
    from gpuci.compare.base import BaseOnMachine
    from gpuci.machine.machine import Machine

# Work stops this early, before the provider stops it. For a short limit, a tenth of the limit.
_MARGIN_SECONDS = 10


class Fleet:
    def __init__(self, state: RunState, info: TargetResult) -> None:
        self._state, self._tracker, self._info = state, state.tracker, info
        self._project, self._jobs = state.request.project, state.tracker.unfinished(info.name)
        self._by_needs = needs.by_needs(self._jobs)
        self._target = self._jobs[0].target
        self._leased = self._target if isinstance(self._target, LeasedTarget) else None
        self._retries = self._leased.retries if self._leased else 0
        self._assignments = Assignments(state.tracker, info.name, self._machines_of_use())
        self._usage = Usage(state.tracker.result, info, self._tell, self._project.config.secrets)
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
        may_be_many = any(job.lists_items for job in self._jobs)
        return count if may_be_many else min(count, len(self._jobs))

    def _tell(self, text: str) -> None:
        self._tracker.tell(f"{self._info.name}: {text}")

    def _make_manifest(self) -> Manifest:
        scanner, is_here = IncludeScanner(self._project.folder), self._target.provider == "local"
        return make_manifest(self._project, inputs_of(self._jobs, scanner), scanner, stays=is_here)

    async def _run_machines(self) -> None:
        # First, so that a project that is too large to send costs no rental.
        manifest = await asyncio.to_thread(self._make_manifest)
        if self._leased:
            await needs.until_any_can_start(self._tracker, self._by_needs)
        work = gather(self._keep_a_machine(manifest) for _ in range(self._assignments.machines))
        budget = self._target.max_cost if isinstance(self._target, CloudTarget) else None
        if budget is None:
            await work
        elif not await unless(self._usage.until_spent(budget), work):
            raise TargetError(f"its machines have cost ${budget:g}, which is its `max_cost`")

    async def _keep_a_machine(self, manifest: Manifest) -> None:
        await self._tracker.changes.until(self._wants_another)
        self._machines_kept += 1
        try:
            await self._use_machines_in_turn(manifest)
        finally:
            self._machines_kept -= 1
            self._tracker.changes.announce()

    def _wants_another(self) -> bool:
        """Jobs that still wait for their needs do not count, since the machine would stand idle."""
        kept = self._machines_kept
        return not kept or needs.count_ready(self._tracker, self._by_needs) > kept

    async def _use_machines_in_turn(self, manifest: Manifest) -> None:
        while self._assignments.any_free():
            queue = MachineQueue(self._assignments)
            try:
                work = self._use_machine(queue, manifest)
                await (unless(queue.until_spare(), work) if queue.machines > 1 else work)
                return
            except (TargetError, OSError) as error:
                self._troubles.append(str(error))
                if self._leased:
                    self._usage.tell(str(error))
                if not isinstance(error, MachineLost) or not self._retries:
                    return
                self._retries -= 1

    async def _use_machine(self, queue: MachineQueue, manifest: Manifest) -> None:
        async with acquire(self._target, self._usage) as transport:
            self._info.host_key_pinned, queue.name = transport.is_pinned, transport.name
            # kubectl passes no variable on, and its own login may need one of them.
            hidden = set() if self._target.provider == "kubernetes" else self._usage.secrets
            async with connect(transport, hidden=hidden, warn=self._info.warn) as link:
                try:
                    await self._within_time_limit(link, self._work(link, queue, manifest))
                finally:
                    queue.end()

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

    async def _work(self, connection: Connection, queue: MachineQueue, manifest: Manifest) -> None:
        # These take about as long to import as the target takes to answer.
        from gpuci.engine.batches import run_jobs
        from gpuci.engine.executor import Executor
        from gpuci.machine.machine import prepare_machine

        for kind, _ in by_kind(jobs := self._jobs):
            resolve_name(kind.runner)
        state, runs_in_tree = self._state, manifest.inputs.runs_in_tree
        async with prepare_machine(
            connection,
            self._target,
            self._project,
            manifest,
            self._info,
            tell=self._tell,
            finds_gpus=self._target.device == "gpu" and any(job.needs_gpus_known for job in jobs),
            has_containers=any(job.container for job in jobs),
        ) as machine:

            async def check_alive() -> None:
                await connection.check()
                machine.pool.check()

            if machine.diagnostics is not None:
                log = self._tracker.new_log(f"{self._info.name}-diagnostics")
                log.write(machine.diagnostics.encode())
                self._info.log = str(log.path)
            base = await self._send_base(machine)
            if self._leased:
                queue.check_alive = check_alive
            if state.stop_at:
                machine.remote.deadline(state.stop_at - time.monotonic())
            if runs_in_tree:  # the project's own commands are told the commit
                await asyncio.shield(state.commit_known)
            await run_jobs(state, Executor(state, machine, jobs, base, queue.finished), queue, jobs)
            for loss in await machine.pool.unnoticed_losses() if runs_in_tree else ():
                error = f"target {self._info.name}: {loss}. Jobs may have run without it"
                self._tracker.result.errors = [*(self._tracker.result.errors or ()), error]

    async def _send_base(self, machine: "Machine") -> "BaseOnMachine | None":
        if not (pairing := self._state.pairing):
            return None
        from gpuci.compare.base import BaseOnMachine

        jobs = [job for job in pairing.base_jobs if job.target.name == self._info.name]
        if not (jobs := [*jobs, *(job for job in self._jobs if job.revision)]):
            return BaseOnMachine(pairing)
        return await BaseOnMachine.send(pairing, machine, partial(inputs_of, jobs))

    def _report_troubles(self) -> None:
        """The last trouble is the verdict of the jobs that are left, unless a signal came."""
        task, left = asyncio.current_task(), self._tracker.unfinished(self._info.name)
        if left and self._troubles and not (task and task.cancelling()):
            self._info.error = last = self._troubles[-1]
            for job in left:
                self._tracker.finish(job, Verdict(Status.ERROR, last))
            self._troubles = [each for each in self._troubles if each != last]
        elif left and self._usage.last_status and not self._info.python:
            self._info.warn(f"no machine had arrived. It was last: {self._usage.last_status}")
        for trouble in self._troubles:
            self._info.warn(trouble)
