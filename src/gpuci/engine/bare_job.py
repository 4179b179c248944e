"""Runs the kernels of a file that has no main(), each launch in a process of its own."""

import asyncio
from collections.abc import Sequence

from gpuci.config.launches import Launch
from gpuci.devices import error_codes
from gpuci.engine.building import Builder
from gpuci.engine.logs import Output
from gpuci.engine.running import Execution, Runner
from gpuci.engine.verdict import JobEnded, Verdict, judge_output
from gpuci.engine.workspace import Workspace
from gpuci.errors import TargetError
from gpuci.frontend.outline import Kernel
from gpuci.plan.bare import Candidate, LaunchMismatch, find_candidates, full_name
from gpuci.plan.guess import NoGuess, guess_launch
from gpuci.plan.jobs import RunJob
from gpuci.plan.launcher import launcher_arguments, unpassable
from gpuci.plan.suggest import suggest_entry
from gpuci.results.harness import BufferProblem, Signature
from gpuci.results.model import LaunchOrigin, LaunchResult, Status
from gpuci.toolchains.base import LAUNCHER
from gpuci.toolchains.registration import KernelAddress


async def run_bare_kernels(
    space: Workspace, job: RunJob, builder: Builder, runner: Runner, other_objects: Sequence[str]
) -> Verdict:
    launches = [launch for entry in job.settings.launches for launch in entry.expand()]
    builder.start_support(LAUNCHER)
    try:
        candidates = find_candidates(await builder.outline(), launches)
        if not candidates:
            return Verdict(Status.SKIPPED, "this file has neither a main() nor a kernel")
        return await _BareJob(space, job, builder, runner).run(candidates, other_objects)
    except LaunchMismatch as error:
        return Verdict(Status.BUILD_ERROR, str(error))


class _BareJob:
    def __init__(self, space: Workspace, job: RunJob, builder: Builder, runner: Runner) -> None:
        self._space, self._job, self._builder, self._runner = space, job, builder, runner
        self._launcher = ""
        self._results: list[LaunchResult] = []
        self._outputs: list[Output] = []
        self._to_suggest: list[tuple[Kernel, Signature | None]] = []

    async def run(self, candidates: Sequence[Candidate], other_objects: Sequence[str]) -> Verdict:
        space = self._space
        addresses = list(dict.fromkeys(each.address for each in candidates if each.address))
        signatures = await self._build(addresses, other_objects) if addresses else {}
        for candidate in candidates:
            if candidate.address is None:
                self._skip(
                    candidate.kernel, None, "it is a template, and nothing says with what arguments"
                )
            else:
                number = addresses.index(candidate.address)
                await self._run_candidate(candidate, number, signatures[number])
            space.result.launches = self._results
        if self._to_suggest:
            space.result.suggestion = suggest_entry(self._job.name, self._to_suggest)
        if any(each.status == Status.PASS for each in self._results):
            self._say_what_was_checked(candidates)
        verdict = _overall(self._results)
        if verdict.status.is_failure or not self._outputs:
            return verdict
        blocks = (block for output in self._outputs for block in output.blocks())
        printed = await asyncio.to_thread(judge_output, blocks, self._job)
        if printed.status.is_failure:
            space.result.benchmarks = []
            return printed
        return verdict

    async def _build(
        self, addresses: Sequence[KernelAddress], other_objects: Sequence[str]
    ) -> dict[int, Signature]:
        """Builds the launcher for these kernels, and asks it for their real signatures."""
        kernels = self._builder.compile_with_kernels(addresses)
        self._launcher = self._builder.link([kernels, *other_objects], LAUNCHER)
        run = await self._runner.run([self._launcher])
        if run.verdict.status != Status.PASS:
            raise JobEnded(run.verdict.status, run.verdict.message)
        if set(run.report.signatures) != set(range(len(addresses))):
            raise TargetError("the launcher did not describe every kernel")
        return run.report.signatures

    async def _run_candidate(self, candidate: Candidate, number: int, signature: Signature) -> None:
        kernel = candidate.kernel
        if len(kernel.parameter_names) != len(signature.parameters):
            return self._skip(
                kernel,
                None,
                "gpuci cannot name its parameters. Give the file a main()",
                suggest=False,
            )
        if reason := unpassable(kernel.parameter_names, signature):
            return self._skip(kernel, signature, reason, suggest=False)
        if candidate.launch:
            return await self._launch(kernel, number, signature, candidate.launch, "config")
        chosen = guess_launch(kernel, signature)
        if isinstance(chosen, NoGuess):
            return self._skip(
                kernel, signature, f"gpuci does not guess its launch, since {chosen.reason}"
            )
        return await self._launch(kernel, number, signature, *chosen)

    async def _launch(
        self,
        kernel: Kernel,
        number: int,
        signature: Signature,
        launch: Launch,
        origin: LaunchOrigin,
    ) -> None:
        space = self._space
        arguments = launcher_arguments(number, launch, kernel.parameter_names, signature)
        run = await self._runner.run([self._launcher, *arguments])
        verdict = run.verdict
        if problems := run.report.buffer_problems:
            problem = min(problems, key=lambda each: each.problem != "outside")
            verdict = Verdict(Status.FAIL, _explain_buffer(problem, kernel.parameter_names))
        if origin == "guess" and verdict.status.is_failure and _guess_is_to_blame(run):
            return self._skip(
                kernel, signature, f"the guessed launch does not suit it: {verdict.message}"
            )
        if verdict.status == Status.PASS:
            self._runner.keep_timings(run)
            self._outputs.append(run.output)
        elif verdict.status.is_failure:
            space.result.output = space.result.output or run.output.tail()
            if origin != "config":
                self._to_suggest.append((kernel, signature))
        if origin != "config":
            space.note(f"{launch.label}: {_describe(launch, origin)}")
        self._results.append(
            LaunchResult(
                name=launch.label,
                status=verdict.status,
                message=verdict.message,
                origin=origin,
                grid=list(launch.grid),
                block=list(launch.block),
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
        settings, result = self._job.settings, self._space.result
        result.checked = bool(settings.expect or settings.reject)
        if not result.checked:
            asserts = (
                " but its own asserts" if any(each.kernel.asserts for each in candidates) else ""
            )
            self._space.note(
                f"nothing{asserts} checked the output's values; gpuci looked for GPU errors and NaN"
            )


def _guess_is_to_blame(run: Execution) -> bool:
    report = run.report
    if report.gpu_error:
        return report.gpu_error.code in error_codes.OF_A_WRONG_SHAPE
    wrote_outside = any(each.problem == "outside" for each in report.buffer_problems)
    return (
        wrote_outside or run.ending.outcome in ("timeout", "too_much_output") or run.ending.code < 0
    )


def _explain_buffer(problem: BufferProblem, names: Sequence[str]) -> str:
    name = names[problem.position] if problem.position in range(len(names)) else "?"
    share = (
        f"{problem.count:,} of {problem.total:,} values of `{name}`, "
        f"first at {name}[{problem.first}]"
    )
    if problem.problem == "nan":
        return f"the kernel produced NaN in {share}"
    if problem.problem == "unwritten":
        return f"the kernel never wrote {share}. If that is meant, use `mode: inout`"
    return f"the kernel wrote outside `{name}`"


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
    return Verdict(first.status, f"{first.name}: {first.message}{tally}")
