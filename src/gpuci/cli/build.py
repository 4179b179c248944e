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
    from gpuci import archs, reports
    from gpuci.cli.execute import execute
    from gpuci.engine import api
    from gpuci.engine.request import RunRequest
    from gpuci.jobs.selection import Selection

    matrix = options.parse("--arch", archs.parse_list, ",".join(arch or []))
    limit = options.seconds("--timeout", timeout)
    project = options.load(config, config_ref, no_cache)
    selection = Selection(
        names=names or [],
        images=options.image_choice(project, image),
        targets=options.here_or(project, target, untrusted),
        untrusted=untrusted,
        config_ref=config_ref,
        timeout=limit,
        archs=matrix or [],
    )
    request = RunRequest(
        project,
        selection,
        api.plan(project, "build", selection),
        base=comparing.request(base),
        deadline=options.seconds("--deadline", deadline),
        log_folder=log_dir,
        fail_on_skip=fail_on_skip,
    )
    execute(request, reports.files(json=json, junit=junit, markdown=markdown, html=html), verbose)
