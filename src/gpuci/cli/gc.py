"""gpuci gc"""

from typing import Annotated

import typer

from gpuci.cli import options


def gc(
    remove: Annotated[bool, typer.Option("--remove", help="Remove them, too.")] = False,
    target: options.Targets = None,
    config: options.Config = None,
) -> None:
    """List the machines, jobs and containers that runs have left behind."""
    from gpuci.config.load import load_project
    from gpuci.engine.tasks import run_until_interrupted
    from gpuci.plan.targets import select_targets
    from gpuci.providers.sweep import Sweeper, accounts_in_environment
    from gpuci.reports.sweep import print_sweep

    project = load_project(config)
    is_narrowed = any(target or ())
    targets = select_targets(options.known_targets(project), target or [])
    targets += [] if is_narrowed else accounts_in_environment()
    containers = project.config.containers
    named = [each.engine for each in containers if each.engine]
    engines = [name for name in ("docker", "podman") if name in named or (containers and not named)]
    sweeper = Sweeper(remove)
    interrupted = run_until_interrupted(sweeper.run(targets, engines, only=is_narrowed))
    if interrupted:
        sweeper.sweep.errors.append("it was interrupted")
    print_sweep(sweeper.sweep, remove)
    raise typer.Exit(options.INTERRUPTED if interrupted else 1 if sweeper.sweep.errors else 0)
