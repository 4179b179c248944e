"""gpuci plan"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from gpuci.cli import options, selecting

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.config.models import Config
    from gpuci.plan.jobs import Job, Overrides
    from gpuci.plan.suites import LeftOut, Selection


class Command(StrEnum):
    TEST = "test"
    BUILD = "build"
    RUN = "run"


def plan(
    names: selecting.Suites = None,
    only: Annotated[
        Command | None,
        typer.Option("--for", help="Only this command's jobs. Default: all that the config has."),
    ] = None,
    target: options.Targets = None,
    level: selecting.Level = None,
    tag: selecting.Tags = None,
    skip_tag: selecting.SkippedTags = None,
    shard: selecting.Shard = None,
    failed: selecting.Failed = False,
    failed_in: selecting.FailedIn = None,
    env: selecting.Env = None,
    image: options.Image = None,
    config: options.Config = None,
    config_ref: options.ConfigRef = None,
    durations: selecting.Durations = None,
    arch: Annotated[
        list[str] | None,
        typer.Option("-a", "--arch", metavar="ARCH", help="As for `gpuci build`."),
    ] = None,
    matrix: Annotated[
        str | None,
        typer.Option(
            metavar="AXES",
            help="Print a matrix for GitHub Actions: by target, arch or shard=N. Takes commas.",
        ),
    ] = None,
) -> None:
    """List what would run, and why the rest would not. It reaches no target."""
    import json
    from dataclasses import replace

    from gpuci import archs
    from gpuci.plan.jobs import Overrides
    from gpuci.plan.matrix import Axes, plan_matrix
    from gpuci.reports.plan import print_plan

    axes = options.parse("--matrix", Axes.parse, matrix)
    wanted = options.parse("--arch", archs.parse_list, ",".join(arch or []))
    project = options.load(config, config_ref)
    history = selecting.history_path(project, durations) if failed else None
    selection = selecting.select(
        project,
        names=names,
        level=level,
        tags=tag,
        skipped_tags=skip_tag,
        shard=shard,
        failed=selecting.failed_levels(history, failed_in),
        env=env,
        image=image,
    )
    chooses_suites = any((names, tag, skip_tag, shard, failed, failed_in, env, level is not None))
    implied = {
        Command.RUN: chooses_suites or bool(axes and axes.shards),
        Command.BUILD: bool(wanted or (axes and axes.arch)),
    }
    commands = [only] if only else [each for each in implied if implied[each]]
    if axes and any(
        asked and commands != [command]
        for command, asked in ((Command.BUILD, axes.arch), (Command.RUN, axes.shards))
    ):
        raise typer.BadParameter(
            "arch is for builds, and shard for suites.", param_hint="'--matrix'"
        )
    commands = commands or _configured(project.config)
    if axes and commands != [Command.BUILD]:  # which would add a leg for this machine
        commands = [each for each in commands if each != Command.BUILD]
    overrides = Overrides(archs=wanted or [], images=selection.images)
    if not axes:
        print_plan(*_plan(project, commands, target, overrides, selection))
        return

    def jobs_of(name: str | None, shard: tuple[int, int]) -> "list[Job]":
        share = replace(selection, shard=shard) if axes.shards else selection
        return _plan(project, commands, [name] if name else target, overrides, share)[0]

    choose = options.here_or if commands == [Command.BUILD] else options.choose_targets
    legs = plan_matrix(axes, [each.name for each in choose(project, target)], jobs_of)
    print(json.dumps({"include": legs}).replace("#", "\\u0023"))  # a log would obey ##[


def _configured(config: "Config") -> list[Command]:
    has = {
        Command.TEST: config.kernels or not (config.suites or config.builds),
        Command.BUILD: config.builds or (config.archs and config.kernels),
        Command.RUN: config.suites,
    }
    return [command for command in Command if has[command]]


def _plan(
    project: "Project",
    commands: list[Command],
    filters: list[str] | None,
    overrides: "Overrides",
    selection: "Selection",
) -> "tuple[list[Job], list[LeftOut]]":
    from gpuci.plan.jobs import plan_builds, plan_tests
    from gpuci.project.kernels import select_kernels

    config = project.config
    jobs: list[Job] = []
    targets = [] if commands == [Command.BUILD] else options.choose_targets(project, filters)
    if Command.TEST in commands:
        jobs += plan_tests(config, select_kernels(project, []), targets, overrides)
    if Command.BUILD in commands:
        kernels = select_kernels(project, []) if config.kernels or not config.builds else {}
        builders = options.here_or(project, filters)
        jobs += plan_builds(config, kernels, config.builds, builders, overrides)
    if Command.RUN not in commands:
        return jobs, []
    suites = selecting.plan(project, targets, selection)
    return [*jobs, *suites.jobs], suites.left_out
