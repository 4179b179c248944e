"""Runs suites on one machine: makes each leg ready, then queues all of its jobs."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from math import ceil, inf

from gpuci.engine.assignment import Load, MachineQueue
from gpuci.engine.request import RunOptions
from gpuci.engine.tracker import JobTracker
from gpuci.jobs.secrets import Secrets
from gpuci.jobs.verdict import Verdict
from gpuci.machine.machine import Machine
from gpuci.suites.needs import until_needs_end
from gpuci.suites.plan import SuiteJob
from gpuci.suites.setup import Preparation, needs_preparing
from gpuci.suites.step import Stage, working_folder
from gpuci.util.tasks import gather
from gpuci.worker.gpu_queue import Ask, rank

# How many jobs of a suite wait on the target, to hide the link's delay and to fill idle GPUs.
_SENT_AHEAD = 128


async def run_suites(
    machine: Machine,
    tracker: JobTracker,
    share: MachineQueue,
    legs: Sequence[list[SuiteJob]],
    options: RunOptions,
) -> None:
    names = (name for suite in machine.project.config.suites for name in suite.secrets)
    stage = Stage(machine, tracker, share, options, Secrets(names))
    for job in chain.from_iterable(legs):
        # Known first, a glob costs one lock, and not one for each item's report that it matches.
        stage.turns.locks(job.suite.reports, working_folder(machine, job), job.env)
    # Those that need no preparing start together, so that the longest of them all is first.
    plain = [own for own in legs if not any(map(needs_preparing, own))]
    prepared = [[own] for own in legs if any(map(needs_preparing, own))]
    await gather(_run_legs(stage, group) for group in (plain, *prepared))


async def _run_legs(stage: Stage, legs: Sequence[Sequence[SuiteJob]]) -> None:
    tracker, machine, share = stage.tracker, stage.machine, stage.share
    await share.until_wanted([job for jobs in legs for job in jobs])
    prepared = dict[SuiteJob, Preparation]()
    for jobs in filter(None, map(tracker.as_listed, legs)):
        preparation = Preparation(stage, jobs[0])
        await preparation.run()
        if share.machines > 1:  # or these could fill the one machine that is left to run those
            await until_needs_end(tracker, (job.twin for job in jobs if job.twin))
        prepared |= dict.fromkeys(tracker.as_listed(jobs), preparation)

    def order(job: SuiteJob) -> tuple[bool, float]:
        seconds = stage.options.expect(tracker[job], prepared[job].arch) or inf
        return rank(Ask(0, prepared[job].gpus, job.slots, seconds), len(machine.pool.gpus))

    def load(job: SuiteJob) -> Load:
        # A lone machine gets them all at once, and its own queue keeps it busy.
        if share.machines == 1 or isinstance(prepared[job].outcome, Verdict):
            return Load("nothing", 0)
        if gpus := prepared[job].gpus:
            return Load("GPUs", gpus / job.slots / len(machine.pool.gpus))
        return Load("cores", 1 / min(machine.cores, ceil(len(prepared) / share.machines)))

    # The worker looks along all that waits there at each step, and copies it with each fork.
    room = _SENT_AHEAD + max(machine.cores, len(machine.pool.gpus) * _most_slots(prepared))
    sent = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(room))

    async def carry_out(job: SuiteJob) -> Verdict:
        async with sent[job.group]:
            return await prepared[job].carry_out(job)

    # The worker starts on the first to arrive, before it has seen the rest.
    in_order = sorted(prepared, key=order)
    await share.work_through(in_order, load, carry_out)


def _most_slots(jobs: Iterable[SuiteJob]) -> int:
    return max((job.slots for job in jobs), default=1)
