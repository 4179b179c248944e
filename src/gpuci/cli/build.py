"""gpuci build"""

from typing import Annotated

import typer

from gpuci.cli import options


def build(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="Files, folders, globs and names from `builds`. Default: all that the config has.",
        ),
    ] = None,
    arch: Annotated[
        list[str] | None,
        typer.Option(
            "-a",
            "--arch",
            metavar="ARCH",
            help="Such as sm_90, 8.0, H100 or gfx942. Repeats, or takes commas.",
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            "-t", "--target", metavar="NAME", help="Build there, not on this machine. Repeats."
        ),
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="TIME", help="The limit for each build, such as 90 or 2m.")
    ] = None,
    config: options.Config = None,
    json: options.Json = None,
    log_dir: options.LogFolder = None,
    fail_on_skip: options.FailOnSkip = False,
    no_cache: options.NoCache = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Show every kernel's resources, however many.")
    ] = False,
) -> None:
    """Compile for each architecture, with no GPU, and report each kernel's resources."""
    from gpuci import archs
    from gpuci.cli.execute import execute
    from gpuci.config.load import load_project
    from gpuci.config.values import parse_seconds
    from gpuci.plan.jobs import Overrides, plan_builds
    from gpuci.project.kernels import select_kernels

    matrix = options.parse("--arch", archs.parse_list, ",".join(arch or []))
    overrides = Overrides(
        timeout=options.parse("--timeout", parse_seconds, timeout), archs=matrix or []
    )
    project = load_project(config)
    builds = [entry for entry in project.config.builds if not names or entry.name in names]
    files = [name for name in names or [] if name not in (entry.name for entry in builds)]
    wants_files = files or (not names and (project.config.kernels or not builds))
    kernels = select_kernels(project, files) if wants_files else {}
    jobs = plan_builds(project.config, kernels, builds, options.here_or(project, target), overrides)
    execute(
        project,
        jobs,
        "gpuci.reports.matrix",
        verbose=verbose,
        json=json,
        log_dir=log_dir,
        fail_on_skip=fail_on_skip,
        no_cache=no_cache,
    )
