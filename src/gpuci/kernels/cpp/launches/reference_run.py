"""The same kernels on the target's CPU, or as the base has them, run for their outputs."""

from collections.abc import Sequence
from dataclasses import replace

from gpuci.config.launches import Launch
from gpuci.errors import TargetError
from gpuci.jobs.checks import Checks
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelTest
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.launches.launcher import BuiltKernel, build_launcher, judge_launch
from gpuci.kernels.cpp.launches.match import Candidate, LaunchMismatch, find_candidates, launches_of
from gpuci.kernels.cpp.launches.reference_inputs import as_launched_there
from gpuci.kernels.cpp.launches.registration import KernelAddress
from gpuci.kernels.cpp.program import ProgramRunner
from gpuci.machine.gpus.health import GpuPool
from gpuci.machine.machine import Machine
from gpuci.results.model import JobResult, Status
from gpuci.toolchains.base import LAUNCHER


class Unavailable(Exception):
    """There is nothing to compare with, which is not the kernel's fault."""


class ReferenceRun:
    def __init__(self, head: Workspace, job: KernelTest, source: str) -> None:
        """`source` is cpu or base. Nothing is built until a launch asks."""
        self._head, self._job, self._source = head, job, source
        self._space: Workspace | None = None
        self._runner: ProgramRunner | None = None
        self._candidates: dict[int, Candidate | LaunchMismatch] = {}
        self._built: dict[KernelAddress, BuiltKernel] = {}
        self._launches = [
            each for each in launches_of(job) if each.reference and each.reference.source == source
        ]
        self._failure: Exception | None = None

    async def dump(self, launch: Launch, ours: BuiltKernel, path: str) -> None:
        """Writes that launch's outputs to a file on the target.

        Raises Unavailable if there is nothing to compare with, and JobEnded if there should be.
        """
        if not self._runner and not self._failure:
            try:
                await self._build()
            except (Unavailable, TargetError) as error:
                self._failure = error
            except JobEnded as ended:
                self._failure = self._explain("its build", ended.verdict)
        if self._failure:
            raise self._failure
        assert self._runner
        candidate = self._candidates[self._launches.index(launch)]
        if isinstance(candidate, LaunchMismatch):
            raise Unavailable("the base has no such kernel with these parameters")
        assert candidate.address
        assert candidate.launch
        theirs = self._built[candidate.address]
        if _interface(theirs) != _interface(ours):
            raise Unavailable("its parameters there differ in type or order, as its inputs would")
        try:
            run = await self._runner.run(theirs.command(candidate.launch, path))
        except LaunchMismatch as error:
            raise Unavailable(str(error)) from None
        if (verdict := judge_launch(run, theirs.kernel)).status != Status.PASS:
            raise self._explain("its launch", verdict)

    def close(self) -> None:
        if self._space:
            result = self._head.result
            result.spans = [*(result.spans or ()), *(self._space.result.spans or ())] or None
            self._space.machine.remote.remove(self._space.folder)

    def _explain(self, what: str, verdict: Verdict) -> Exception:
        """Only a base that is broken by its own code lets the launch pass."""
        if verdict.status == Status.CANCELLED:
            return JobEnded(verdict.status, verdict.message)
        assert self._space
        why = f"{what} there did not pass: {verdict.message}. See {self._space.log.path}"
        if self._source == "base" and verdict.status != Status.ERROR:
            return Unavailable(why)
        status = Status.SKIPPED if verdict.status == Status.SKIPPED else Status.ERROR
        return JobEnded(status, f"it could not be compared with {self._source}: {why}")

    async def _build(self) -> None:
        head, source = self._head, self._source
        machine, job = self._on_cpu() if source == "cpu" else self._in_base()
        # The job itself is where bugs are looked for.
        job = replace(job, arch=self._job.arch, checks=Checks("off"))
        number, _, name = head.log.path.stem.partition("-")
        log = JobLog(head.log.path.parent, int(number), f"log:{source}-reference-{name}")
        scratch = JobResult(id=head.result.id, name=job.name, target=head.result.target)
        space = self._space = Workspace(
            machine, scratch, log, lambda doing: head.announce(f"{doing} ({source})")
        )
        builder = CppBuilder(space, job, await machine.compilers.result_for(job))
        runner = ProgramRunner(space, job, builder)
        builder.start_support(LAUNCHER)
        kernels, own = await builder.outline(), launches_of(job)
        for number_in_job, launch in enumerate(self._launches):
            try:
                found = find_candidates(kernels, [as_launched_there(launch, own)])
                self._candidates[number_in_job] = next(each for each in found if each.launch)
            except LaunchMismatch as mismatch:
                self._candidates[number_in_job] = mismatch
        wanted = [each for each in self._candidates.values() if isinstance(each, Candidate)]
        objects = [builder.compile(each) for each in job.settings.sources if wanted]
        self._built = await build_launcher(builder, runner, wanted, objects)
        self._runner = runner

    def _on_cpu(self) -> tuple[Machine, KernelTest]:
        """That of the target's own machine, which has the files and a host compiler."""
        machine, job = self._head.machine, self._job
        if job.target.device == "cpu":
            raise Unavailable("this target is the CPU too, and would only agree with itself")
        target = job.target.model_copy(update={"device": "cpu"})
        pool = GpuPool(machine.remote, target, [], machine.info.warn)
        return replace(machine, pool=pool), replace(job, target=target)

    def _in_base(self) -> tuple[Machine, KernelTest]:
        machine, twin = self._head.machine.base, self._job.twin
        if not twin:
            raise Unavailable("the file is new" if self._job.is_new else "this needs --base")
        if not isinstance(machine, Machine):
            raise TargetError(machine or "the base's files were not sent")
        return machine, twin


def _interface(built: BuiltKernel) -> Sequence[object]:
    """Inputs are seeded by position. A pointer that has become const is the same."""
    types = [each.model_dump(exclude={"constant"}) for each in built.signature.parameters]
    return [built.kernel.parameter_names, types]
