"""gpuci plan"""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gpuci.cli import options
from gpuci.cli.selecting import SuiteChoice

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
    *,
    choice: SuiteChoice,
    only: Annotated[
        Command | None,
        Option("--for", help="Only this command's jobs. Default: all that the config has."),
    ] = None,
    target: options.Targets = None,
    source: options.Source,
    arch: Annotated[
        list[str] | None, Option("-a", "--arch", metavar="ARCH", help="As for `gpuci build`.")
    ] = None,
    matrix: Annotated[
        str | None,
        Option(
            metavar="AXES",
            help="Print a matrix for GitHub Actions: by target, arch or shard=N. Takes commas.",
        ),
    ] = None,
) -> None:
    """List what would run, and why the rest would not. It rents nothing."""
    import json

    from gpuci import archs
    from gpuci.github.matrix import Axes, plan_matrix
    from gpuci.providers.clouds.quote import get_quotes, rented
    from gpuci.reports.commands.plan import print_plan

    axes = options.parse("--matrix", Axes.parse, matrix)
    wanted = options.parse("--arch", archs.parse_list, ",".join(arch or []))
    project, selection = source.open()
    selection = replace(choice.applied_to(selection, project), archs=wanted or [])
    commands = _commands(project.config, only, axes, choice.narrows, bool(wanted))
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
    targets = [""] if source.untrusted else [each.name for each in choose(project, target)]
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
