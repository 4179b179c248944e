"""Runs the kernels of a file that has no main(), each launch in a process of its own."""

import asyncio
from collections.abc import Sequence

from gpuci.config.launches import Launch
from gpuci.devices import error_codes
from gpuci.jobs.context import JobContext, ProgramRun
from gpuci.jobs.log import Output
from gpuci.jobs.verdict import Verdict
from gpuci.kernels.cpp.launches.arguments import unpassable
from gpuci.kernels.cpp.launches.check_outputs import Judged, References
from gpuci.kernels.cpp.launches.guess import guess_launch
from gpuci.kernels.cpp.launches.launcher import BuiltKernel, Launcher, judge_launch
from gpuci.kernels.cpp.launches.match import Candidate, full_name
from gpuci.kernels.cpp.launches.reference_inputs import refuse_incomparable
from gpuci.kernels.cpp.launches.suggest import suggest_entry
from gpuci.kernels.cpp.program import ProgramRunner
from gpuci.kernels.cpp.verdict import judge_output
from gpuci.kernels.plan import KernelTest
from gpuci.results.model import LaunchOrigin, LaunchResult, Reason, Status
from gpuci.results.readers.program import Signature
from gpuci.target_tools.list_kernels import Kernel
from gpuci.util.text import some_of


async def run_bare_kernels(
    ctx: JobContext, job: KernelTest, runner: ProgramRunner, launcher: Launcher
) -> Verdict:
    for name, reason in job.settings.leave_out.items():
        ctx.note(f"{name} is left out: {reason}")
    if not launcher.candidates and job.settings.leave_out:
        return Verdict(Status.SKIPPED, "`leave_out` leaves no kernel to launch")
    if not launcher.candidates:
        return Verdict(Status.SKIPPED, "this file has neither a main() nor a kernel")
    return await _Launches(ctx, job, runner).run(launcher)


class _Launches:
    def __init__(self, ctx: JobContext, job: KernelTest, runner: ProgramRunner) -> None:
        self._ctx, self._job, self._runner = ctx, job, runner
        self._references = References(ctx, job, runner)
        self._results: list[LaunchResult] = []
        self._outputs: list[Output] = []
        self._to_suggest: list[tuple[Kernel, Signature | None]] = []

    async def run(self, launcher: Launcher) -> Verdict:
        ctx, (candidates, built) = self._ctx, launcher
        for each in candidates:
            if each.address and each.launch and each.launch.reference:
                signature = built[each.address].signature
                refuse_incomparable(each.launch, each.kernel.parameter_names, signature)
        for each in candidates:
            if each.address:
                await self._run_candidate(each, built[each.address])
            else:
                self._skip(
                    each.kernel, None, "it is a template, and nothing says with what arguments"
                )
            ctx.details.launches = self._results
        if self._to_suggest:
            ctx.details.suggestion = suggest_entry(self._job.name, self._to_suggest)
        if any(each.status == Status.PASS for each in self._results):
            self._say_what_was_checked(candidates)
        verdict = _overall(self._results)
        if verdict.status.is_failure or not self._outputs:
            return verdict
        blocks = (block for output in self._outputs for block in output.blocks())
        printed = await asyncio.to_thread(judge_output, blocks, self._job)
        if printed.status.is_failure:
            ctx.details.benchmarks = []
            return printed
        return verdict

    async def _run_candidate(self, candidate: Candidate, built: BuiltKernel) -> None:
        kernel, signature = candidate.kernel, built.signature
        if len(kernel.parameter_names) != len(signature.parameters):
            unnamed = "gpuci cannot name its parameters. Give the file a main()"
            return self._skip(kernel, None, unnamed, suggest=False)
        if reason := unpassable(kernel.parameter_names, signature):
            return self._skip(kernel, signature, reason, suggest=False)
        if candidate.launch:
            return await self._launch(built, candidate.launch, "config")
        chosen = guess_launch(kernel, signature)
        if isinstance(chosen, str):
            return self._skip(kernel, signature, f"gpuci does not guess its launch, since {chosen}")
        return await self._launch(built, *chosen)

    async def _execute(self, built: BuiltKernel, launch: Launch) -> Judged:
        if launch.reference and not self._ctx.is_side_run:
            return await self._references.run(built, launch, launch.reference)
        run = await self._runner.run(built.command(launch))
        return Judged(run, judge_launch(run, built.kernel))

    async def _launch(self, built: BuiltKernel, launch: Launch, origin: LaunchOrigin) -> None:
        ctx, kernel, signature = self._ctx, built.kernel, built.signature
        known, counted = ctx.details.findings, len(ctx.details.counts or ())
        judged = await self._execute(built, launch)
        run, verdict = judged.run, judged.verdict
        found = [each for each in ctx.details.findings or () if each not in (known or ())]
        for each in (ctx.details.counts or [])[counted:]:
            each.kernel = launch.label
        if run.report.needs_cooperative_launch:
            ctx.details.findings = known
            reason = "it syncs the grid, which needs a cooperative launch. Give the file a main()"
            return self._skip(kernel, signature, reason, suggest=False)
        overrun = next(
            (each for each in found if each.fails and each.kind == "out_of_bounds"), None
        )
        if origin == "guess" and verdict.status.is_failure and (overrun or _guess_is_to_blame(run)):
            ctx.details.findings = known  # with the wrong shape, a race may be none either
            why = overrun.summary if overrun else verdict.message
            return self._skip(kernel, signature, f"the guessed launch does not suit it: {why}")
        if verdict.status == Status.PASS:
            self._runner.keep_timings(run)
            self._outputs.append(run.output)
        elif verdict.status.is_failure:
            # What a reference printed follows the kernel's own output.
            printed = ctx.log.last_output() if launch.reference else run.output
            ctx.details.output = ctx.details.output or printed.tail()
            if origin != "config":
                self._to_suggest.append((kernel, signature))
        if origin != "config":
            ctx.note(f"{launch.label}: {_describe(launch, origin)}")
        reference = launch.reference if judged.is_compared else None
        self._results.append(
            LaunchResult(
                name=launch.label,
                status=verdict.status,
                message=verdict.message,
                finding=verdict.finding,
                origin=origin,
                grid=list(launch.grid),
                block=list(launch.block),
                reference=reference.source if reference else None,
            )
        )
        return None

    def _skip(
        self, kernel: Kernel, signature: Signature | None, reason: str, suggest: bool = True
    ) -> None:
        self._results.append(
            LaunchResult(name=full_name(kernel), status=Status.SKIPPED, message=reason)
        )
        if suggest:
            self._to_suggest.append((kernel, signature))

    def _say_what_was_checked(self, candidates: Sequence[Candidate]) -> None:
        settings, result = self._job.settings, self._ctx.details
        passed = [each for each in self._results if each.status == Status.PASS]
        unchecked = [each.name for each in passed if not each.reference]
        result.checked = bool(settings.expect or settings.reject) or not unchecked
        if not result.checked:
            whose = f" in {some_of(unchecked, 1)}" if len(unchecked) < len(passed) else ""
            asserts = (
                " but its own asserts" if any(each.kernel.asserts for each in candidates) else ""
            )
            self._ctx.note(
                f"nothing{asserts} checked the output's values{whose}; "
                "gpuci looked only for faults and NaN"
            )


def _guess_is_to_blame(run: ProgramRun) -> bool:
    report = run.report
    if report.gpu_error:
        return report.gpu_error.code in error_codes.OF_A_WRONG_SHAPE
    wrote_outside = any(each.problem == "outside" for each in report.buffer_problems)
    return (
        wrote_outside or run.result.outcome in ("timeout", "too_much_output") or run.result.code < 0
    )


def _describe(launch: Launch, origin: LaunchOrigin) -> str:
    values = ", ".join(
        f"{name} = {value[0]}" for name, value in launch.args.items() if isinstance(value, list)
    )
    shape = f"<<<{launch.grid[0]}, {launch.block[0]}>>>" + (f" with {values}" if values else "")
    return (
        f"guessed the launch {shape}" if origin == "guess" else f"used the default launch {shape}"
    )


def _overall(results: Sequence[LaunchResult]) -> Verdict:
    """A file passes only if every kernel in it ran and passed."""
    failed = [each for each in results if each.status.is_failure]
    others = failed or [each for each in results if each.status == Status.SKIPPED]
    if not others:
        return Verdict(Status.PASS)
    first = next((each for each in others if each.status != Status.ERROR), others[0])
    passed = sum(each.status == Status.PASS for each in results)
    tally = f" ({passed} of {len(results)} launches passed)" if len(results) > 1 else ""
    reason = Reason.FINDING if first.finding else None
    return Verdict(first.status, f"{first.name}: {first.message}{tally}", reason)
