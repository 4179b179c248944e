"""gpuci gc"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gpuci.cli import options
from gpuci.errors import GpuciError


def gc(
    remove: Annotated[bool, Option("--remove", help="Remove them, too.")] = False,
    target: options.Targets = None,
    config: options.Config = None,
) -> None:
    """List the machines, jobs, containers and folders that runs have left behind."""
    from gpuci.config.load import Project, load_project
    from gpuci.config.models import Config
    from gpuci.jobs.select_targets import select_targets, this_machine
    from gpuci.machine.upkeep import sweep_folders
    from gpuci.providers.leases.gc import Sweeper, accounts_in_environment
    from gpuci.reports.commands.gc import print_sweep
    from gpuci.util.tasks import run_until_interrupted

    sweeper = Sweeper(remove, sweep_folders)
    try:
        project = load_project(config)
    except GpuciError as error:  # a broken config must not keep a machine running
        sweeper.sweep.errors.append(str(error))
        project = Project(Config(), Path.cwd())
    is_narrowed = any(target or ())
    targets = select_targets(options.known_targets(project), target or [])
    targets += [] if is_narrowed else [this_machine(targets), *accounts_in_environment()]
    containers = project.config.containers
    named = [each.engine for each in containers if each.engine]
    engines = [name for name in ("docker", "podman") if name in named or (containers and not named)]
    interrupted = run_until_interrupted(sweeper.run(targets, engines, only=is_narrowed))
    if interrupted:
        sweeper.sweep.errors.append("it was interrupted")
    print_sweep(sweeper.sweep, remove)
    raise typer.Exit(options.INTERRUPTED if interrupted else 1 if sweeper.sweep.errors else 0)
