"""Runs the launches of one job that have a reference, and judges their outputs by it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuci.analyses.findings import record_findings
from gpuci.config.launches import Launch, Reference
from gpuci.errors import TargetError
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelTest
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.kernels.cpp.launches.launcher import BuiltKernel, explain_buffer, judge_launch
from gpuci.kernels.cpp.launches.reference_inputs import describe_arguments
from gpuci.kernels.cpp.launches.reference_run import ReferenceRun, Unavailable
from gpuci.kernels.cpp.program import Execution, ProgramRunner
from gpuci.kernels.references.messages import Answer, Mismatch, Question
from gpuci.kernels.references.process import fetch_dump, reference_process
from gpuci.results.model import Difference, Finding, Status


@dataclass(frozen=True)
class Judged:
    run: Execution
    verdict: Verdict
    # Whether the reference has had its say, for or against.
    is_compared: bool = False


class References:
    def __init__(self, space: Workspace, job: KernelTest, runner: ProgramRunner) -> None:
        self._space, self._job, self._runner = space, job, runner
        self._counterparts = {each: ReferenceRun(space, job, each) for each in ("cpu", "base")}

    def close(self) -> None:
        for counterpart in self._counterparts.values():
            counterpart.close()

    async def run(self, built: BuiltKernel, launch: Launch, reference: Reference) -> Judged:
        space = self._space
        folder = space.machine.new_folder()
        space.place([folder])
        try:
            run = await self._runner.run(built.command(launch, f"{folder}/actual"))
            # The rounds of a comparison repeat this step, for its timings alone.
            run = replace(run, step=replace(run.step, commands=[built.command(launch)]))
            try:
                return await self._judge(run, built, launch, reference, folder)
            except JobEnded as ended:
                return Judged(run, ended.verdict)
            except TargetError as error:
                return Judged(run, Verdict(Status.ERROR, str(error)))
        finally:
            space.machine.remote.remove(folder)

    async def _judge(
        self, run: Execution, built: BuiltKernel, launch: Launch, reference: Reference, folder: str
    ) -> Judged:
        space, problems = self._space, run.report.buffer_problems
        verdict = judge_launch(run, built.kernel)
        if verdict.status != Status.PASS:
            if {each.problem for each in problems} - {"changed"} == {"unwritten"}:
                self._record(built, launch, verdict.message)
            return Judged(run, verdict)
        if problems:
            changed = "; ".join(explain_buffer(each, built.kernel) for each in problems)
            if failure := self._record(built, launch, changed):
                return Judged(run, failure)
        try:
            answer = await self._compare(built, launch, reference, folder)
        except Unavailable as reason:
            space.note(f"`{launch.kernel}` was not compared with {reference.source}: {reason}")
            return Judged(run, verdict)
        if answer.problem:
            return Judged(run, Verdict(Status.FAIL, f"{reference.source} {answer.problem}"))
        for name in answer.left_out:
            space.note(f"`{name}` was not compared, since {reference.source} gave None for it")
        if not answer.mismatches:
            return Judged(run, verdict, is_compared=True)
        message = "; ".join(_describe(each, reference.source) for each in answer.mismatches)
        failure = self._record(built, launch, message, answer.mismatches)
        # One that is suppressed passes, but has not been shown to be right.
        return Judged(run, failure or verdict, is_compared=bool(failure))

    async def _compare(
        self, built: BuiltKernel, launch: Launch, reference: Reference, folder: str
    ) -> Answer:
        space, job = self._space, self._job
        if not reference.is_function:
            await self._counterparts[reference.source].dump(launch, built, f"{folder}/expected")
        elif not job.reference_folder:
            raise JobEnded(
                Status.SKIPPED,
                f"{reference.source} is not trusted, and would run outside the container. "
                "Add --config-ref",
            )
        space.announce("checking the outputs")
        arguments = describe_arguments(launch, built.kernel.parameter_names, built.signature)
        size = sum(each.bytes for each in arguments if each.is_output)
        referee = await reference_process(space.machine)
        with referee.scratch() as scratch:

            async def fetch(name: str) -> str:
                return await fetch_dump(space.machine, f"{folder}/{name}", size, scratch / name)

            question = Question(
                arguments,
                reference.params,
                actual=await fetch("actual"),
                expected=reference.source if reference.is_function else await fetch("expected"),
                folder=str(job.reference_folder) if reference.is_function else None,
            )
            return await referee.ask(question, scratch, job.timeout, space.log)

    def _record(
        self, built: BuiltKernel, launch: Launch, message: str, found: Sequence[Mismatch] = ()
    ) -> Verdict | None:
        sizes = launch.label.removeprefix(launch.kernel).strip()
        finding = Finding(
            kind="mismatch",
            message=f"with {sizes}, {message}" if sizes else message,
            kernel=launch.kernel,
            file=built.kernel.file,
            line=built.kernel.line,
            differences=[Difference.model_validate(vars(each)) for each in found] or None,
        )
        fails = record_findings(self._space, self._job.checks, [finding])
        return Verdict(Status.FAIL, message) if fails else None


def _describe(mismatch: Mismatch, source: str) -> str:
    name, place = mismatch.buffer, ", ".join(map(str, mismatch.index))
    within = "" if mismatch.tolerance == "0" else f" ± {mismatch.tolerance}"
    verb = "differs" if mismatch.differing == 1 else "differ"
    return (
        f"{mismatch.differing:,} of {mismatch.total:,} values of `{name}` {verb} from {source}. "
        f"The worst is {name}[{place}] = {mismatch.actual}, "
        f"which should be {mismatch.expected}{within}. {mismatch.hint}"
    ).removesuffix(". ")
