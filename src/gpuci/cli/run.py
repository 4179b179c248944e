"""gpuci run"""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from gpuci.cli import comparing, options, selecting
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
    names: selecting.Suites = None,
    target: options.Targets = None,
    level: selecting.Level = None,
    tag: selecting.Tags = None,
    skip_tag: selecting.SkippedTags = None,
    shard: selecting.Shard = None,
    failed: selecting.Failed = False,
    failed_in: selecting.FailedIn = None,
    env: selecting.Env = None,
    image: options.Image = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="The limit for each job, such as 90 or 30m.")
    ] = None,
    base: comparing.Base = None,
    force_compare: comparing.Force = False,
    deadline: options.Deadline = None,
    hold: Annotated[
        Literal["before", "failure", "after"] | None,
        typer.Option(help="Stop each job there, and say how to open a shell in it."),
    ] = None,
    hold_idle: Annotated[
        str, typer.Option(metavar="TIME", help="How long a hold lasts with no sign of life.")
    ] = "15m",
    config: options.Config = None,
    config_ref: options.ConfigRef = None,
    durations: selecting.Durations = None,
    json: options.Json = None,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
    log_dir: options.LogFolder = None,
    fail_on_skip: options.FailOnSkip = False,
    untrusted: options.Untrusted = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Show output as it comes, and list every item.")
    ] = False,
) -> None:
    """Run test suites over each target's GPUs. Arguments after -- go to their commands."""
    from dataclasses import replace

    from gpuci import reports
    from gpuci.cli.execute import execute
    from gpuci.engine import api
    from gpuci.engine.request import RunRequest
    from gpuci.history.durations import History

    project = options.load(config, config_ref)
    history_path = selecting.history_path(project, durations)
    history = History.load(history_path, must_be_ours=bool(durations))
    selection = selecting.select(
        project,
        names=names,
        level=level,
        tags=tag,
        skipped_tags=skip_tag,
        shard=shard,
        failed=selecting.failed_levels(history_path if failed else None, failed_in),
        env=env,
        image=image,
        untrusted=untrusted,
    )
    selection = replace(
        selection,
        config_ref=config_ref,
        arguments=context.meta["arguments"],
        timeout=options.seconds("--timeout", timeout),
        targets=options.choose_targets(project, target, untrusted),
    )
    plan = api.plan(project, "run", selection)
    if not plan.jobs and not shard:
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
        base=comparing.request(base, force_compare),
        deadline=options.seconds("--deadline", deadline),
        log_folder=log_dir,
        fail_on_skip=fail_on_skip,
        hold=hold,
        hold_idle=options.seconds("--hold-idle", hold_idle) or 0,
        streams=verbose,
        expect=history.expect,
    )
    files = reports.files(json=json, junit=junit, markdown=markdown, html=html)
    record = {history_path: lambda result: history.after(result).model_dump_json()}
    execute(request, files | record if durations else files, verbose, {} if durations else record)


def _why_nothing(plan: "Plan", selection: "Selection") -> str:
    if selection.failed == {}:
        return "nothing is left to run, since no job failed last time."
    reasons = [f"{each.name}: {each.reason}" for each in plan.left_out]
    return "\n".join(["nothing is left to run.", *dict.fromkeys(reasons)][:11])
