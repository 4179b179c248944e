"""The report of `gpuci check`: how far each target got."""

from rich.console import Console
from rich.text import Text

from gpuci.results.model import JobResult, RunResult, Status, TargetResult


def print_check(console: Console, result: RunResult) -> None:
    for target in result.targets:
        own = (job for job in result.jobs if job.target == target.name)
        smoke_test = min(own, key=lambda job: job.status == Status.SKIPPED)
        console.print(Text(f"{target.name} ({target.provider})", "bold"))
        for stage, finding in _stages(target, smoke_test).items():
            label = f"{stage:<9} "
            if finding:
                console.print(Text.assemble("  ", ("ok    ", "green"), label, finding))
                continue
            console.print(Text.assemble("  ", ("FAIL  ", "bold red"), label, smoke_test.message))
            if smoke_test.log:
                console.print(Text(f"  Full log: {smoke_test.log}", "dim"))
            break


def _stages(target: TargetResult, smoke_test: JobResult) -> dict[str, str | None]:
    stages = {"login": target.python and f"Python {target.python}"}
    if target.device == "gpu":
        stages["GPU"] = (
            target.gpu and target.arch and f"{target.gpu_count} x {target.gpu}, {target.arch}"
        )
        stages["driver"] = target.driver
    stages["compiler"] = target.compiler
    stages["kernel"] = "built and ran" if smoke_test.status == Status.PASS else None
    return stages
