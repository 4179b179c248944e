"""gpuci run"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option
from typer.core import TyperCommand

from gpuci.cli import options
from gpuci.cli.selecting import SuiteChoice
from gpuci.errors import GpuciError
from gpuci.util.text import for_log, printable

if TYPE_CHECKING:
    from gpuci.jobs.selection import Plan, Selection


class WithArguments(TyperCommand):
    """Sets aside the words after --, which would otherwise be read as suites' names."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["arguments"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGUMENT...]"]


def run(
    context: typer.Context,
    *,
    choice: SuiteChoice,
    target: options.Targets = None,
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="The limit for each job, such as 90 or 30m.")
    ] = None,
    checks: options.Checks = None,
    strict: options.Strict = False,
    sanitize: options.Sanitize = None,
    force_compare: options.ForceCompare = False,
    hold: Annotated[
        Literal["before", "failure", "after"] | None,
        Option(help="Stop each job there, and say how to open a shell in it."),
    ] = None,
    hold_idle: Annotated[
        str, Option(metavar="TIME", help="How long a hold lasts with no sign of life.")
    ] = "15m",
    running: options.Running,
    source: options.Source,
    verbose: Annotated[
        bool, Option("-v", "--verbose", help="Show output as it comes, and list every item.")
    ] = False,
) -> None:
    """Run test suites over each target's GPUs. Arguments after -- go to their commands."""
    from gpuci.cli.execute import execute
    from gpuci.engine import api
    from gpuci.engine.request import RunRequest
    from gpuci.history.durations import History
    from gpuci.jobs.checks import CheckFlags

    project, selection = source.open()
    history_path = choice.history_path(project)
    history = History.load(history_path, must_be_ours=bool(choice.durations))
    selection = replace(
        choice.applied_to(selection, project),
        arguments=context.meta["arguments"],
        timeout=options.seconds("--timeout", timeout),
        checks=CheckFlags(checks, strict, sanitize),
        targets=options.choose_targets(project, target, source.untrusted),
    )
    plan = api.plan(project, "run", selection)
    if not plan.jobs and not selection.shard:
        raise GpuciError(_why_nothing(plan, selection))
    if not plan.jobs:  # an empty shard is no error, since other shards have the jobs
        typer.echo(for_log(printable(_why_nothing(plan, selection))), err=True)
    elif plan.left_out and not selection.names:
        typer.echo(
            f"{len(plan.left_out)} left out: `gpuci plan` with these options says why.", err=True
        )
    request = RunRequest(
        project,
        selection,
        plan,
        force_compare=force_compare,
        hold=hold,
        hold_idle=options.seconds("--hold-idle", hold_idle) or 0,
        streams=verbose,
        expect=history.expect,
    )
    record = {history_path: lambda result: history.after(result).model_dump_json()}
    more, cached = (record, {}) if choice.durations else ({}, record)
    execute(request, running, verbose, more, cached)


def _why_nothing(plan: "Plan", selection: "Selection") -> str:
    if selection.failed == {}:
        return "nothing is left to run, since no job failed last time."
    reasons = [f"{each.name}: {each.reason}" for each in plan.left_out]
    return "\n".join(["nothing is left to run.", *dict.fromkeys(reasons)][:11])
