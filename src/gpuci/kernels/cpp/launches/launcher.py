"""The program that launches a file's bare kernels, and what its complaints mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.config.launches import Launch
from gpuci.errors import TargetError
from gpuci.jobs.verdict import FoundBug, JobEnded, Verdict
from gpuci.kernels.cpp.builder import CppBuilder
from gpuci.kernels.cpp.launches.arguments import launcher_arguments
from gpuci.kernels.cpp.launches.match import Candidate
from gpuci.kernels.cpp.launches.registration import KernelAddress
from gpuci.kernels.cpp.program import Execution, ProgramRunner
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


async def build_launcher(
    builder: CppBuilder,
    runner: ProgramRunner,
    candidates: Sequence[Candidate],
    other_objects: Sequence[str],
) -> dict[KernelAddress, BuiltKernel]:
    """Builds it for these kernels, and asks it for their real signatures."""
    kernels = {each.address: each.kernel for each in candidates if each.address}
    if not kernels:
        return {}
    program = builder.link([builder.compile_with_kernels(list(kernels)), *other_objects], LAUNCHER)
    run = await runner.run([program])
    if run.verdict.status != Status.PASS:
        raise JobEnded(run.verdict.status, run.verdict.message)
    if set(run.report.signatures) != set(range(len(kernels))):
        raise TargetError("the launcher did not describe every kernel")
    return {
        address: BuiltKernel(kernel, run.report.signatures[number], program, number)
        for number, (address, kernel) in enumerate(kernels.items())
    }


def judge_launch(run: Execution, kernel: Kernel) -> Verdict:
    """A changed input is left to the launch's reference."""
    problems = [each for each in run.report.buffer_problems if each.problem != "changed"]
    if not problems or isinstance(run.verdict, FoundBug):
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
