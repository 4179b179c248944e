"""Runs the same kernels on the target's CPU, or as the base has them, for their outputs."""

from collections.abc import Sequence
from dataclasses import replace

from gpuci.config.launches import Launch
from gpuci.errors import TargetError
from gpuci.jobs.context import JobContext
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.launches.launcher import BuiltKernel, judge_launch, link_launcher
from gpuci.kernels.cpp.launches.match import Candidate, LaunchMismatch, find_candidates, launches_of
from gpuci.kernels.cpp.launches.reference_inputs import as_launched_there
from gpuci.kernels.cpp.program import ProgramRunner
from gpuci.kernels.cpp.registration import KernelAddress
from gpuci.kernels.plan import KernelTest
from gpuci.machine.checkout import Checkout
from gpuci.results.model import Status
from gpuci.toolchains.base import LAUNCHER, BuildOptions


class Unavailable(Exception):
    """There is nothing to compare with, which is not the kernel's fault."""


class ReferenceRun:
    def __init__(self, head: JobContext, job: KernelTest, source: str) -> None:
        """`source` is cpu or base. Nothing is built until a launch asks."""
        self._head, self._job, self._source = head, job, source
        self._ctx: JobContext | None = None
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

    def _explain(self, what: str, verdict: Verdict) -> Exception:
        """Only a base that is broken by its own code lets the launch pass."""
        if verdict.status == Status.CANCELLED:
            return JobEnded.of(verdict)
        assert self._ctx
        why = f"{what} there did not pass: {verdict.message}. See {self._ctx.log.path}"
        if self._source == "base" and verdict.status != Status.ERROR:
            return Unavailable(why)
        status = Status.SKIPPED if verdict.status == Status.SKIPPED else Status.ERROR
        return JobEnded(status, f"it could not be compared with {self._source}: {why}")

    async def _build(self) -> None:
        head, source = self._head, self._source
        job, checkout = self._on_cpu() if source == "cpu" else self._in_base()
        number, _, name = head.log.path.stem.partition("-")
        log = JobLog(head.log.path.parent, int(number), f"{source}-reference-{name}")
        # Bugs are looked for in the job itself, so this build needs no checks.
        ctx = self._ctx = head.enter_context(
            head.child(source, log=log, build=BuildOptions(), checkout=checkout)
        )
        builder = await CppBuilder.open(ctx, job, is_reported=False)
        runner = ProgramRunner(ctx, job, builder)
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
        self._built = await link_launcher(runner, wanted, objects)
        self._runner = runner

    def _on_cpu(self) -> tuple[KernelTest, Checkout]:
        """On the target's own machine, which has the files and a host compiler."""
        job = self._job
        if job.target.device == "cpu":
            raise Unavailable("this target is the CPU too, and would only agree with itself")
        target = job.target.model_copy(update={"device": "cpu"})
        return replace(job, target=target, gpus=0), self._head.checkout

    def _in_base(self) -> tuple[KernelTest, Checkout]:
        if not (base := self._head.base):
            raise Unavailable("this needs --base")
        if not (job := base.job_for(self._job)):
            raise Unavailable("the file is new")
        return job, base.checkout


def _interface(built: BuiltKernel) -> Sequence[object]:
    """Inputs are seeded by position. A pointer that has become const is the same."""
    types = [each.model_dump(exclude={"constant"}) for each in built.signature.parameters]
    return [built.kernel.parameter_names, types]
