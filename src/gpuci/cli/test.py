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
    from dataclasses import replace

    from gpuci import archs, reports
    from gpuci.cli.execute import execute
    from gpuci.config.values import parse_runs, parse_seconds
    from gpuci.engine.trust import allow_references
    from gpuci.jobs.checks import CheckFlags
    from gpuci.jobs.job import Overrides, plan_tests
    from gpuci.kernels.discover import select_kernels
    from gpuci.kernels.references.find import reference_folder

    chosen = options.parse("--arch", archs.parse, arch)
    overrides = Overrides(
        options.parse("-n/--runs", parse_runs, runs),
        warmup,
        options.parse("--timeout", parse_seconds, timeout),
        [chosen] if chosen else [],
        checks=CheckFlags(checks, strict, sanitize, counts),
    )
    project = options.load(config, config_ref)
    overrides = replace(overrides, images=options.image_choice(project, image))
    kernels = select_kernels(project, files or [])
    targets = options.choose_targets(project, target, untrusted)
    jobs = plan_tests(project.config, kernels, targets, overrides)
    with reference_folder(project, kernels, config_ref) as folder:
        execute(
            project,
            allow_references(jobs, folder, is_trusted=bool(config_ref) or not untrusted),
            "gpuci.reports.terminal",
            verbose=verbose,
            files=reports.files(json=json, junit=junit, markdown=markdown, html=html),
            untrusted=untrusted,
            log_dir=log_dir,
            deadline=deadline,
            fail_on_skip=fail_on_skip,
            base=comparing.request(base, force_compare, config_ref, is_whole=not files),
            no_cache=no_cache,
        )
