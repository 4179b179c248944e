"""Runs a job again on the cpu target, built to count its memory traffic, and its twin likewise."""

from dataclasses import replace

from gpuci import archs
from gpuci.jobs.checks import Checks
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelTest
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import Verdict, verdict_of
from gpuci.kernels.cpp.test import run_file
from gpuci.machine.machine import Machine
from gpuci.results.model import BaseSide, JobResult, KernelCounts, Status


class _NotCounted(Exception):
    pass


async def count_traffic(head: Workspace, job: KernelTest, log: JobLog) -> None:
    """For a job that has passed. Counts fail nothing, so what keeps them away is only noted."""
    if job.target.device != "cpu":
        return head.machine.info.warn("counts come from the cpu target, so there are none here")
    job = replace(job, arch=head.result.arch)
    if archs.language_of(job.arch or "") == "hip":
        return head.note("nothing was counted: sectors and banks are counted as on NVIDIA's GPUs")
    try:
        head.result.counts = await _count(head, head.machine, job, log)
    except _NotCounted as reason:
        return head.note(f"nothing was counted: {reason}. See {log.path}")
    if job.is_new:
        head.result.base = BaseSide(state="new")
    elif job.twin:
        head.result.base = await _count_base(head, replace(job.twin, arch=job.arch), log)
    return None


async def _count_base(head: Workspace, twin: KernelTest, log: JobLog) -> BaseSide:
    machine, name = head.machine.base, twin.name if twin.name != head.result.file else None
    try:
        if not isinstance(machine, Machine):
            raise _NotCounted(machine)
        return BaseSide(state="compared", name=name, counts=await _count(head, machine, twin, log))
    except _NotCounted as reason:
        return BaseSide(state="broken", name=name, message=str(reason), log=str(log.path))


async def _count(
    head: Workspace, machine: Machine, job: KernelTest, log: JobLog
) -> list[KernelCounts]:
    job = replace(job, checks=Checks(level="off"), is_for_counts=True)
    result = JobResult(id=head.result.id, name=job.name, target=head.result.target)
    side = " (base)" if job.is_base else ""
    space = Workspace(machine, result, log, lambda doing: head.announce(f"counting{side}"))

    async def work() -> Verdict:
        return await run_file(space, job, await machine.compilers.result_for(job))

    try:
        verdict = await verdict_of(work(), log.write)
    finally:
        machine.remote.remove(space.folder)
    if verdict.status != Status.PASS:
        raise _NotCounted(verdict.message)
    return result.counts or []
