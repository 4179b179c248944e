"""gpuci test"""

from typing import Annotated

import typer

from gpuci.cli import comparing, options


def test(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="Files, folders and globs. Default: the config's kernels, else this folder.",
        ),
    ] = None,
    target: options.Targets = None,
    runs: Annotated[
        str | None,
        typer.Option("-n", "--runs", metavar="N|auto", help="Timed passes of each benchmark."),
    ] = None,
    warmup: Annotated[
        int | None,
        typer.Option("-w", "--warmup", metavar="N", min=0, max=100_000, help="Warm-up passes."),
    ] = None,
    timeout: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="The limit for each program or launch, such as 90 or 2m."
        ),
    ] = None,
    arch: Annotated[
        str | None,
        typer.Option(
            "--arch", metavar="ARCH", help="The architecture to build for, or on cpu to imitate."
        ),
    ] = None,
    checks: Annotated[
        bool | None,
        typer.Option(help="On cpu, look for bad accesses, races and stuck barriers. Default: yes."),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on findings that would only warn.")
    ] = False,
    sanitize: Annotated[
        bool | None, typer.Option(help="On an NVIDIA GPU, run compute-sanitizer too, untimed.")
    ] = None,
    counts: Annotated[
        bool | None, typer.Option(help="On cpu, count global-memory sectors and bank conflicts.")
    ] = None,
    base: comparing.Base = None,
    force_compare: comparing.Force = False,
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
        bool, typer.Option("-v", "--verbose", help="Show the output of jobs that passed too.")
    ] = False,
) -> None:
    """Build, run, check and time kernels on each target."""
    from gpuci import archs, reports
    from gpuci.cli.execute import execute
    from gpuci.config.values import parse_runs
    from gpuci.engine import api
    from gpuci.engine.request import RunRequest
    from gpuci.jobs.checks import CheckFlags
    from gpuci.jobs.selection import Selection

    chosen = options.parse("--arch", archs.parse, arch)
    passes = options.parse("-n/--runs", parse_runs, runs)
    limit = options.seconds("--timeout", timeout)
    project = options.load(config, config_ref, no_cache)
    selection = Selection(
        names=files or [],
        images=options.image_choice(project, image),
        targets=options.choose_targets(project, target, untrusted),
        untrusted=untrusted,
        config_ref=config_ref,
        timeout=limit,
        archs=[chosen] if chosen else [],
        runs=passes,
        warmup=warmup,
        checks=CheckFlags(checks, strict, sanitize, counts),
    )
    request = RunRequest(
        project,
        selection,
        api.plan(project, "test", selection),
        base=comparing.request(base, force_compare),
        deadline=options.seconds("--deadline", deadline),
        log_folder=log_dir,
        fail_on_skip=fail_on_skip,
    )
    execute(request, reports.files(json=json, junit=junit, markdown=markdown, html=html), verbose)
