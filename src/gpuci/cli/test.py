"""gpuci test"""

from pathlib import Path
from typing import Annotated

import typer

from gpuci.cli.options import INTERRUPTED, ConfigOption, TargetOption, choose_targets, parse_option


def test(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="Files, folders and globs. Default: the config's kernels, else this folder.",
        ),
    ] = None,
    target: TargetOption = None,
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
    config: ConfigOption = None,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the result here.")
    ] = None,
    log_dir: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the logs here, not in the cache.")
    ] = None,
    fail_on_skip: Annotated[
        bool, typer.Option("--fail-on-skip", help="Fail if anything is skipped.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("-v", "--verbose", help="Show the output of jobs that passed too.")
    ] = False,
) -> None:
    """Build, run, check and time kernels on each target."""
    from gpuci.config.load import load_project
    from gpuci.config.values import parse_runs, parse_seconds
    from gpuci.engine.checkpoints import Checkpoints
    from gpuci.engine.logs import new_log_folder
    from gpuci.engine.run import Run
    from gpuci.engine.tasks import run_until_interrupted
    from gpuci.plan.jobs import Overrides, plan_jobs
    from gpuci.project.kernels import select_kernels
    from gpuci.reports.console import make_console
    from gpuci.reports.progress import Progress
    from gpuci.reports.terminal import print_report
    from gpuci.results.model import JobResult
    from gpuci.results.saving import save

    overrides = Overrides(
        parse_option("-n/--runs", parse_runs, runs),
        warmup,
        parse_option("--timeout", parse_seconds, timeout),
    )
    project = load_project(config)
    kernels = select_kernels(project, files or [])
    jobs = plan_jobs(project.config, kernels, choose_targets(project, target), overrides)
    logs = new_log_folder(log_dir)
    run = Run(project, jobs, logs)
    run.result.fail_on_skip = fail_on_skip
    paths = [logs / "result.json", *([json] if json else [])]
    checkpoints = Checkpoints(run.result, paths)

    with Progress(make_console(stderr=True), len(jobs)) as progress:

        def observe(job: JobResult, doing: str | None) -> None:
            if doing is None:
                checkpoints.job_finished()
            progress.update(job, doing)

        run.result.interrupted = run_until_interrupted(run.execute(observe))

    try:
        for path in paths:
            save(run.result, path)
    finally:
        print_report(make_console(), run.result, verbose)
    raise typer.Exit(INTERRUPTED if run.result.interrupted else 0 if run.result.passed else 1)
