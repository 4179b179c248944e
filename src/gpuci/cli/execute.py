"""What `test` and `build` share: running planned jobs with progress, saving and reporting."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import typer

from gpuci.cli.options import INTERRUPTED
from gpuci.config.load import Project
from gpuci.engine.checkpoints import Checkpoints
from gpuci.engine.logs import new_log_folder
from gpuci.engine.run import Run
from gpuci.engine.tasks import run_until_interrupted
from gpuci.plan.jobs import Job
from gpuci.reports.progress import show_progress
from gpuci.results.model import JobResult
from gpuci.results.saving import save


def execute(
    project: Project,
    jobs: Sequence[Job],
    report: str,
    *,
    verbose: bool,
    json: Path | None,
    log_dir: Path | None,
    fail_on_skip: bool,
    no_cache: bool,
) -> None:
    """`report` names the module that prints the result. It is imported while the targets work."""
    if no_cache:
        project = replace(project, config=project.config.model_copy(update={"cache_size": 0}))
    logs = new_log_folder(log_dir)
    run = Run(project, jobs, logs)
    run.result.fail_on_skip = fail_on_skip
    paths = [logs / "result.json", *([json] if json else [])]
    checkpoints = Checkpoints(run.result, paths)

    with show_progress(len(jobs)) as show:

        def observe(job: JobResult, doing: str | None) -> None:
            if doing is None:
                checkpoints.job_finished()
            show(job, doing)

        async def work() -> None:
            asyncio.get_running_loop().call_later(0.1, import_module, report)
            await run.execute(observe)

        run.result.interrupted = run_until_interrupted(work())

    try:
        for path in paths:
            save(run.result, path)
    finally:
        import_module(report).print_report(run.result, verbose)
    raise typer.Exit(INTERRUPTED if run.result.interrupted else 0 if run.result.passed else 1)
