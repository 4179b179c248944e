"""What `test` and `build` share: running planned jobs with progress, saving and reporting."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import typer
from rich.console import Console

from gpuci.cli.options import INTERRUPTED
from gpuci.config.load import Project
from gpuci.engine.checkpoints import Checkpoints
from gpuci.engine.logs import new_log_folder
from gpuci.engine.run import Run
from gpuci.engine.tasks import run_until_interrupted
from gpuci.plan.jobs import Job
from gpuci.reports.console import make_console
from gpuci.reports.progress import Progress
from gpuci.results.model import JobResult, RunResult
from gpuci.results.saving import save


def execute(
    project: Project,
    jobs: Sequence[Job],
    report: Callable[[Console, RunResult], None],
    *,
    json: Path | None,
    log_dir: Path | None,
    fail_on_skip: bool,
    no_cache: bool,
) -> None:
    if no_cache:
        project = replace(project, config=project.config.model_copy(update={"cache_size": 0}))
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
        report(make_console(), run.result)
    raise typer.Exit(INTERRUPTED if run.result.interrupted else 0 if run.result.passed else 1)
