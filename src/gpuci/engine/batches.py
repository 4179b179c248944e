"""Feeds a machine's executor: prepares each group of jobs, then hands them over longest first."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gpuci.engine.assignment import Load, MachineQueue
from gpuci.engine.executor import Executor
from gpuci.engine.state import RunState
from gpuci.jobs.job import Job, grouped
from gpuci.jobs.runner import Preparation
from gpuci.jobs.verdict import JobEnded, Verdict, verdict_of
from gpuci.results.model import Status
from gpuci.results.shards import digest
from gpuci.util.tasks import gather
from gpuci.worker.gpu_queue import Ask, rank


async def run_jobs(
    state: RunState, executor: Executor, queue: MachineQueue, jobs: Sequence[Job]
) -> None:
    """The jobs in no group make one batch, so that the longest of them all starts first."""
    batches = grouped(jobs, lambda job: job.group and (job.group, job.revision))
    batches.sort(key=lambda batch: bool(batch[0].group))
    await gather(_Batch(state, executor, queue).run(batch) for batch in batches)


class _Batch:
    def __init__(self, state: RunState, executor: Executor, queue: MachineQueue) -> None:
        self._tracker, self._pairing = state.tracker, state.pairing
        self._executor, self._machine, self._queue = executor, executor.machine, queue
        self._group: Preparation | None = None
        # Each job as this machine would run it, or its verdict if the machine cannot.
        self._bound: dict[Job, Job | Verdict] = {}
        self._in_flight: dict[str, asyncio.Semaphore] = {}

    async def run(self, planned: Sequence[Job]) -> None:
        await self._queue.until_wanted(planned)
        for first in self._tracker.as_listed(planned)[:1] if planned[0].group else ():
            await self._prepare(first)
        self._bound = {job: self._executor.bind(job) for job in self._tracker.as_listed(planned)}
        # The worker starts on the first job to arrive, before it has seen the rest.
        await self._queue.work_through(
            sorted(self._bound, key=self._rank), self._load, self._run_job
        )

    async def _prepare(self, first: Job) -> None:
        result, queue = self._tracker[first], self._queue
        if isinstance(job := self._executor.bind(first), Verdict):
            return
        group = await self._executor.prepare_group(job, partial(self._tracker.observe, result))
        if job.lists_items and not isinstance(group.value, Verdict):
            group = replace(group)  # a listing that fails must not fail the group's other uses
            group.value = await verdict_of(self._list(first, job, group), group.ctx.log)
        self._group, result.notes = group, [*result.notes, *group.ctx.details.notes]
        if isinstance(group.value, Verdict):
            details = group.ctx.details
            details.output = details.output or group.ctx.log.last_output().tail()
            await queue.check_alive()
        if self._pairing and job.is_compared and queue.machines > 1:
            # These jobs could otherwise fill the last machine that can run the base's needs.
            await self._executor.all_needed(replace(job, revision=self._pairing.revision))

    async def _list(self, planned: Job, job: Job, group: Preparation) -> object:
        group.items = await self._executor.runner_of(job).list_items(job, group.value, group.ctx)
        if self._queue.is_free(planned):  # or another machine has listed them first
            for shard in self._tracker.result.shards or ():
                if job.shard and not job.revision and shard.target == job.target.name:
                    shard.listings |= {job.name: digest(sorted(group.items))}
            if not (jobs := planned.for_items(group.items)):
                raise JobEnded(Status.SKIPPED, "--shard or --failed leaves none of its items")
            self._tracker.replace(planned, jobs)
        return group.value

    def _rank(self, planned: Job) -> tuple[bool, float]:
        job = bound if isinstance(bound := self._bound[planned], Job) else planned
        ask = Ask(0, job.gpus, job.slots, job.expected_seconds or math.inf)
        return rank(ask, len(self._machine.pool.gpus))

    def _load(self, planned: Job) -> Load:
        job, machines = self._bound[planned], self._queue.machines
        has_failed = self._group and isinstance(self._group.value, Verdict)
        # A lone machine takes all the jobs at once, and its own queue keeps it busy.
        if machines == 1 or isinstance(job, Verdict) or has_failed:
            return Load("nothing", 0)
        if job.gpus and self._executor.runner_of(job).holds_gpus:
            return Load("GPUs", job.gpus / job.slots / len(self._machine.pool.gpus))
        # The first machine to arrive must leave some jobs for the others.
        room = min(self._machine.cores + 1, math.ceil(len(self._bound) / machines))
        return Load("cores", 1 / room)

    async def _run_job(self, planned: Job) -> Verdict:
        job, group, result = self._bound[planned], self._group, self._tracker[planned]
        if isinstance(job, Verdict):
            return job
        if group and isinstance(group.value, Verdict):
            result.log, result.output = group.ctx.log.kept_path(), group.ctx.details.output
            result.diagnostics = group.ctx.details.diagnostics
            result.findings = group.ctx.details.findings
            return group.value
        runner = self._executor.runner_of(job)
        # Each suite has its own room, so that a long suite does not keep the others' jobs back.
        line = job.needed_as if runner.holds_gpus else job.kind
        async with self._in_flight.setdefault(line, asyncio.Semaphore(runner.jobs_in_flight)):
            return await self._executor.run(planned, job, group)
