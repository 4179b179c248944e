"""gpuci plan"""

from enum import StrEnum
from typing import Annotated

import typer

from gpuci.cli import options, selecting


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
) -> None:
    """List what would run, and why the rest would not. It reaches no target."""
    from gpuci.plan.jobs import Job, Overrides, plan_builds, plan_tests
    from gpuci.project.kernels import select_kernels
    from gpuci.reports.plan import print_plan

    project = options.load(config, config_ref)
    settings = project.config
    if only:
        commands = {only: True}
    elif any((names, tag, skip_tag, shard, failed, failed_in, env, level is not None)):
        commands = {Command.RUN: True}
    else:
        commands = {
            Command.TEST: bool(settings.kernels) or not (settings.suites or settings.builds),
            Command.BUILD: bool(settings.builds or (settings.archs and settings.kernels)),
            Command.RUN: bool(settings.suites),
        }
    jobs, left_out = list[Job](), []
    overrides = Overrides(images=options.image_choice(project, image))
    if commands.get(Command.TEST):
        targets = options.choose_targets(project, target)
        jobs += plan_tests(settings, select_kernels(project, []), targets, overrides)
    if commands.get(Command.BUILD):
        kernels = select_kernels(project, []) if settings.kernels or not settings.builds else {}
        targets = options.here_or(project, target)
        jobs += plan_builds(settings, kernels, settings.builds, targets, overrides)
    if commands.get(Command.RUN):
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
        suites = selecting.plan(project, target, selection)
        jobs, left_out = [*jobs, *suites.jobs], suites.left_out
    print_plan(jobs, left_out)
