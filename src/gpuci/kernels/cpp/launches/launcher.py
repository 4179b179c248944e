"""The program that launches a file's bare kernels, and what the problems that it reports mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpuci.config.launches import Launch
from gpuci.errors import TargetError
from gpuci.jobs.context import ProgramRun
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.kernels.cpp.launches.arguments import launcher_arguments
from gpuci.kernels.cpp.launches.match import (
    Candidate,
    find_candidates,
    launches_of,
    without_left_out,
)
from gpuci.kernels.cpp.program import ProgramRunner
from gpuci.kernels.cpp.registration import KernelAddress
from gpuci.kernels.plan import KernelTest
from gpuci.results.model import Status
from gpuci.results.readers.program import BufferProblem, Signature
from gpuci.target_tools.list_kernels import Kernel
from gpuci.toolchains.base import LAUNCHER


@dataclass(frozen=True)
class BuiltKernel:
    kernel: Kernel
    signature: Signature
    program: str
    number: int

    def command(self, launch: Launch, dump: str | None = None) -> list[str]:
        names = self.kernel.parameter_names
        return [self.program, *launcher_arguments(self.number, launch, names, self.signature, dump)]


class Launcher(NamedTuple):
    candidates: Sequence[Candidate]
    # Empty if there is nothing to launch. Then no program was built.
    kernels: Mapping[KernelAddress, BuiltKernel]


async def build_launcher(
    runner: ProgramRunner, job: KernelTest, other_objects: Sequence[str]
) -> Launcher:
    runner.builder.start_support(LAUNCHER)
    kernels = await runner.builder.outline()
    candidates = find_candidates(kernels, launches_of(job))
    candidates = without_left_out(candidates, kernels, job.settings.leave_out)
    return Launcher(candidates, await link_launcher(runner, candidates, other_objects))


async def link_launcher(
    runner: ProgramRunner, candidates: Sequence[Candidate], other_objects: Sequence[str]
) -> dict[KernelAddress, BuiltKernel]:
    """Also asks the launcher for the kernels' real signatures."""
    builder = runner.builder
    kernels = {each.address: each.kernel for each in candidates if each.address}
    if not kernels:
        return {}
    program = builder.link([builder.compile_with_kernels(list(kernels)), *other_objects], LAUNCHER)
    run = await runner.run([program])
    if run.verdict.status != Status.PASS:
        raise JobEnded.of(run.verdict)
    if set(run.report.signatures) != set(range(len(kernels))):
        raise TargetError("the launcher did not describe every kernel")
    return {
        address: BuiltKernel(kernel, run.report.signatures[number], program, number)
        for number, (address, kernel) in enumerate(kernels.items())
    }


def judge_launch(run: ProgramRun, kernel: Kernel) -> Verdict:
    """A changed input is left to the launch's reference."""
    problems = [each for each in run.report.buffer_problems if each.problem != "changed"]
    if not problems or run.verdict.finding:  # a finding says more than its effects
        return run.verdict
    problem = min(problems, key=lambda each: each.problem != "outside")
    return Verdict(Status.FAIL, explain_buffer(problem, kernel))


def explain_buffer(problem: BufferProblem, kernel: Kernel) -> str:
    names = kernel.parameter_names
    name = names[problem.position] if problem.position in range(len(names)) else "?"
    share = (
        f"{problem.count:,} of {problem.total:,} values of `{name}`, "
        f"first at {name}[{problem.first}]"
    )
    return {
        "nan": f"the kernel produced NaN in {share}",
        "unwritten": f"the kernel never wrote {share}. If that is meant, use `mode: inout`",
        "changed": f"the kernel changed an input: {share}. If that is meant, use `mode: inout`",
        "outside": f"the kernel wrote outside `{name}`",
    }[problem.problem]
