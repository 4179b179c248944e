"""The report of `gpuci check`: how far each target got."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.text import Text

from gpuci.providers.clouds.quote import Quote
from gpuci.results.model import JobResult, RunResult, Status, TargetResult
from gpuci.util.text import dollars, plural


def print_check(console: Console, result: RunResult, quotes: Sequence[Quote]) -> None:
    for target in result.targets:
        own = (job for job in result.jobs if job.target == target.name)
        smoke_test = min(own, key=lambda job: job.status == Status.SKIPPED)
        console.print(Text(f"{target.name} ({target.provider})", "bold"))
        is_sound = _print_stages(console, _stages(target, smoke_test), smoke_test.message)
        if smoke_test.log and not is_sound:
            console.print(Text(f"  Full log: {smoke_test.log}", "dim"))
    print_quotes(console, quotes)
    for error in result.errors or ():
        console.print(Text.assemble(("error", "bold red"), f": {error}"))


def print_quotes(console: Console, quotes: Sequence[Quote]) -> None:
    for quote in quotes:
        console.print(Text(f"{quote.target} ({quote.provider}; nothing was rented)", "bold"))
        stock = quote.cheapest and f"{plural(quote.offers, 'offer')}, from {quote.cheapest}"
        stages = {"login": "accepted" if quote.is_logged_in else None, "stock": stock}
        if (cost := quote.cost_at_limit) is not None:
            stages["cost"] = f"{dollars(cost)} at that price, if a run reaches its limit"
        _print_stages(console, stages, quote.problem or "")


def _print_stages(console: Console, stages: Mapping[str, str | None], problem: str) -> bool:
    """Stops at the first stage that failed. Returns whether all of them passed."""
    for stage, finding in stages.items():
        mark = ("ok    ", "green") if finding else ("FAIL  ", "bold red")
        console.print(Text.assemble("  ", mark, f"{stage:<9} ", finding or problem))
        if not finding:
            return False
    return True


def _stages(target: TargetResult, smoke_test: JobResult) -> dict[str, str | None]:
    first = "machine" if target.provider in ("slurm", "kubernetes") else "login"
    stages = {first: target.python and f"Python {target.python}"}
    if target.device == "gpu":
        stages["GPU"] = (
            target.gpu and target.arch and f"{target.gpu_count} x {target.gpu}, {target.arch}"
        )
        stages["driver"] = target.driver
    stages["compiler"] = target.compiler
    stages["kernel"] = "built and ran" if smoke_test.status == Status.PASS else None
    return stages
