"""gpuci plan"""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from gpuci.cli import options, selecting

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.config.models import Config
    from gpuci.github.matrix import Axes
    from gpuci.jobs.job import Job
    from gpuci.jobs.selection import Plan, Selection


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
    untrusted: options.Untrusted = False,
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
    """List what would run, and why the rest would not. It rents nothing."""
    import json
    from dataclasses import replace
    from functools import partial

    from gpuci import archs
    from gpuci.github.matrix import Axes, plan_matrix
    from gpuci.providers.clouds.quote import get_quotes, rented
    from gpuci.reports.commands.plan import print_plan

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
        untrusted=untrusted,
        image=image,
    )
    chooses_suites = any((names, tag, skip_tag, shard, failed, failed_in, env, level is not None))
    commands = _commands(project.config, only, axes, chooses_suites, bool(wanted))
    selection = replace(selection, archs=wanted or [])
    plan_for = partial(_plan, project, commands)
    if not axes:
        jobs, left_out, _ = plan_for(target, selection)
        used = {job.target.name: job.target for job in jobs if not job.skip}
        print_plan(jobs, left_out, get_quotes(rented(used.values())))
        return

    def jobs_of(name: str | None, shard: tuple[int, int]) -> "Sequence[Job]":
        share = replace(selection, shard=shard) if axes.shards else selection
        return plan_for([name] if name else target, share).jobs

    choose = options.here_or if commands == [Command.BUILD] else options.choose_targets
    # An untrusted run uses only the CPU, so a matrix job for each target would repeat the work.
    targets = [""] if untrusted else [each.name for each in choose(project, target)]
    entries = plan_matrix(axes, targets, jobs_of)
    print(json.dumps({"include": entries}).replace("#", "\\u0023"))  # a log would obey ##[


def _commands(
    config: "Config", only: Command | None, axes: "Axes | None", has_suites: bool, has_archs: bool
) -> list[Command]:
    """The commands to plan for: the one named, those that the options imply, or the config's."""
    by_axes = {Command.BUILD: axes and axes.arch, Command.RUN: axes and axes.shards}
    by_options = {Command.BUILD: has_archs, Command.RUN: has_suites}
    asked = [only] if only else [each for each in by_axes if by_axes[each] or by_options[each]]
    if any(by_axes[each] and asked != [each] for each in by_axes):
        raise typer.BadParameter(
            "arch is for builds, and shard for suites.", param_hint="'--matrix'"
        )
    # Builds need no target, so they stay out of a matrix that has other work.
    configured = _configured(config)
    without_build: list[Command] = [each for each in configured if each != Command.BUILD]
    return asked or (without_build if axes and without_build else configured)


def _configured(config: "Config") -> list[Command]:
    has = {
        Command.TEST: config.kernels or not (config.suites or config.builds),
        Command.BUILD: config.builds or (config.archs and config.kernels),
        Command.RUN: config.suites,
    }
    return [command for command in Command if has[command]]


def _plan(
    project: "Project", commands: list[Command], filters: list[str] | None, selection: "Selection"
) -> "Plan":
    from dataclasses import replace

    from gpuci.engine import api
    from gpuci.jobs.selection import Plan

    needs_targets, untrusted = commands != [Command.BUILD], selection.untrusted
    chosen = options.choose_targets(project, filters, untrusted) if needs_targets else []
    plans = []
    for command in commands:
        targets = (
            options.here_or(project, filters, untrusted) if command == Command.BUILD else chosen
        )
        names = selection.names if command == Command.RUN else ()
        plans.append(api.plan(project, command, replace(selection, targets=targets, names=names)))
    return Plan([job for each in plans for job in each.jobs], plans[-1].left_out)
