"""gpuci build"""

from typing import Annotated

import typer

from gpuci.cli import comparing, options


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
    base: comparing.Base = None,
    deadline: options.Deadline = None,
    image: options.Image = None,
    config: options.Config = None,
    config_ref: options.ConfigRef = None,
    json: options.Json = None,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
    log_dir: options.LogFolder = None,
    fail_on_skip: options.FailOnSkip = False,
    untrusted: options.Untrusted = False,
    no_cache: options.NoCache = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Show every kernel's resources, however many.")
    ] = False,
) -> None:
    """Compile for each architecture, with no GPU, and report each kernel's resources."""
    from dataclasses import replace

    from gpuci import archs, reports
    from gpuci.cli.execute import execute
    from gpuci.config.values import parse_seconds
    from gpuci.jobs.job import Overrides, plan_builds
    from gpuci.kernels.discover import select_kernels

    matrix = options.parse("--arch", archs.parse_list, ",".join(arch or []))
    overrides = Overrides(
        timeout=options.parse("--timeout", parse_seconds, timeout), archs=matrix or []
    )
    project = options.load(config, config_ref)
    overrides = replace(overrides, images=options.image_choice(project, image))
    builds = [entry for entry in project.config.builds if not names or entry.name in names]
    files = [name for name in names or [] if name not in (entry.name for entry in builds)]
    wants_files = files or (not names and (project.config.kernels or not builds))
    kernels = select_kernels(project, files) if wants_files else {}
    targets = options.here_or(project, target, untrusted)
    jobs = plan_builds(project.config, kernels, builds, targets, overrides)
    execute(
        project,
        jobs,
        "gpuci.reports.terminal",
        verbose=verbose,
        files=reports.files(json=json, junit=junit, markdown=markdown, html=html),
        untrusted=untrusted,
        log_dir=log_dir,
        deadline=deadline,
        fail_on_skip=fail_on_skip,
        base=comparing.request(base, False, config_ref, is_whole=not names),
        no_cache=no_cache,
    )
