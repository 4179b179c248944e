"""Builds a file's twin in the base, and compares their resources and their timings."""

import filecmp
from dataclasses import replace
from functools import partial

from gpuci.compare.footprints import Evidence
from gpuci.compare.own_code import refuse_heads_code, refuse_to_blame_base
from gpuci.compare.rounds import BaseFailed, of_base, record_base, run_rounds
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelBuild, KernelTest
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import JobEnded, Verdict, verdict_of
from gpuci.kernels.cpp.compile import build_file
from gpuci.kernels.cpp.launches.match import launches_of
from gpuci.kernels.cpp.program import Identical, measure
from gpuci.kernels.cpp.test import run_file
from gpuci.machine.manifest import files_read
from gpuci.results.model import BaseSide, Benchmark, JobResult, Status

_TIMING_CALLS = (b"GPUCI_BENCHMARK_START", b"gpuci_record_time")


async def compare_file(head: Workspace, job: KernelBuild, log: JobLog, is_forced: bool) -> None:
    """`log` is for the base's build, and for the rounds."""
    machine, twin, result = head.machine.base, job.twin, head.result
    assert isinstance(twin, KernelBuild)
    side = BaseSide(state="compared", name=twin.name if twin.name != job.name else None)
    if isinstance(machine, str):
        raise JobEnded(Status.ERROR, f"the base could not be copied: {machine}")
    assert machine
    assert machine.witness
    scratch = JobResult(id=result.id, name=twin.name, target=result.target)
    base = Workspace(machine, scratch, log, lambda doing: head.announce(f"{doing} (base)"))
    base.evidence, side.log = Evidence(), str(log.path)
    try:
        try:
            await _compare(head, base, job, replace(twin, arch=job.arch), is_forced)
        finally:
            side.resources = scratch.resources
            result.spans = [*(result.spans or ()), *(scratch.spans or ())] or None
            machine.remote.remove(base.folder)
        result.base = side
    except Identical:
        side.state = "identical"
        record_base(result, side)
    except BaseFailed as failure:
        refuse_heads_code(base.evidence)
        read, output = files_read(head.machine.project, [job]), log.last_output().text()
        left_out = machine.witness.withheld_from_build(read, output)
        refuse_to_blame_base(failure, [*left_out, *base.evidence.withheld])
        side.state, side.message = "broken", str(failure)
        record_base(result, side)


async def _compare(
    head: Workspace, base: Workspace, job: KernelBuild, twin: KernelBuild, is_forced: bool
) -> None:
    source = (base.machine.project.folder / twin.name).read_bytes()
    is_timed = head.result.benchmarks or any(call in source for call in _TIMING_CALLS)
    if not (is_timed and isinstance(job, KernelTest) and isinstance(twin, KernelTest)):
        return await _must_pass(base, twin, runs=False)
    differences = _different_inputs(head, base, job, twin)
    base.timed.stem = head.timed.stem
    base.timed.unless_built_from = None if differences or is_forced else head.timed.built_from
    await _must_pass(base, twin, runs=True)
    refuse_heads_code(base.evidence or Evidence())
    if _is_guessed(head.result) != _is_guessed(base.result):
        raise BaseFailed("only one side's `launches` are given, so their sizes would differ")
    for each in differences:
        head.note(f"its `{each}` differ from the base's, which may be why a time does")

    async def measure_base(reservation: int | None) -> list[Benchmark]:
        try:
            return await measure(base, twin, base.log, reservation)
        except JobEnded as ended:
            raise of_base(ended.verdict) from None

    return await run_rounds(
        head.machine,
        job,
        head.result,
        head.announce,
        gpus=1,
        first_of_base=base.result.benchmarks,
        base=measure_base,
        head=partial(measure, head, job, base.log),
    )


async def _must_pass(base: Workspace, twin: KernelBuild, runs: bool) -> None:
    async def work() -> Verdict | Identical:
        compiler = await base.machine.compilers.result_for(twin)
        try:
            if runs and isinstance(twin, KernelTest):
                return await run_file(base, twin, compiler)
            return await build_file(base, twin, compiler)
        except Identical as identical:
            return identical

    verdict = await verdict_of(work(), base.log.write)
    if isinstance(verdict, Identical):
        raise verdict
    if verdict.status != Status.PASS:
        raise of_base(verdict)


def _different_inputs(
    head: Workspace, base: Workspace, job: KernelTest, twin: KernelTest
) -> list[str]:
    ours, theirs = job.settings, twin.settings
    keys = [key for key in ("args", "env") if getattr(ours, key) != getattr(theirs, key)]
    keys += ["launches"] if launches_of(job) != launches_of(twin) else []
    folders = head.machine.project.folder, base.machine.project.folder
    same, *_ = filecmp.cmpfiles(*folders, ours.data, shallow=False)
    return keys if same == ours.data == theirs.data else [*keys, "data"]


def _is_guessed(result: JobResult) -> bool:
    return any(each.origin not in (None, "config") for each in result.launches or ())
