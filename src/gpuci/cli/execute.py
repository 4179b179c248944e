"""What `test`, `build` and `run` share: running jobs with progress, saving and reporting."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import typer

from gpuci.cli import comparing
from gpuci.cli.early_stop import record_stop, signals_heard
from gpuci.cli.options import INTERRUPTED, parse
from gpuci.cli.untrusted import clear_environment
from gpuci.config.load import Project
from gpuci.config.values import parse_seconds
from gpuci.engine.autosave import Autosave
from gpuci.engine.request import RunOptions
from gpuci.engine.run import Run
from gpuci.engine.trust import skip_forbidden
from gpuci.jobs.job import Job
from gpuci.jobs.log import new_log_folder
from gpuci.reports import Renderer
from gpuci.reports.progress import show_progress
from gpuci.results.model import JobResult, RunResult, Shard
from gpuci.results.saving import FILE_NAME
from gpuci.util.tasks import run_until_interrupted


def execute(
    project: Project,
    jobs: Sequence[Job],
    report: str,
    *,
    verbose: bool,
    files: Mapping[Path, Renderer],
    untrusted: bool,
    log_dir: Path | None,
    deadline: str | None,
    fail_on_skip: bool,
    base: comparing.Request | None,
    no_cache: bool = False,
    options: RunOptions | None = None,
    shards: list[Shard] | None = None,
    cached: Mapping[Path, Renderer] = {},
) -> None:
    """`report` names the module that prints the result. It is imported while the targets work.

    `cached` are more files to draw from the result, which a run can do without.
    """
    if no_cache:
        project = replace(project, config=project.config.model_copy(update={"cache_size": 0}))
    if untrusted:
        jobs = skip_forbidden(jobs)
        clear_environment(project)
    limit = parse("--deadline", parse_seconds, deadline) or project.config.deadline
    logs = new_log_folder(log_dir)
    files = {logs / FILE_NAME: RunResult.to_json, **files, **cached}
    with comparing.with_twins(project, jobs, base) as (paired, against):
        options = replace(options or RunOptions(), deadline=limit, comparing=against)
        run = Run(project, paired, logs, options)
        run.result.fail_on_skip, run.result.shards = fail_on_skip, shards or None
        renderers = {path: partial(render, run.result) for path, render in files.items()}
        autosave = Autosave(renderers)
        try:
            for path, error in autosave.save().items():  # so that a bad path costs no run
                if path not in cached:
                    raise error
            _run_with_progress(run, autosave, report)
        except BaseException as stop:
            record_stop(run.result, stop)
            raise
        finally:
            unsaved = autosave.save(is_last=True)
    import_module(report).print_report(run.result, verbose)
    for path in unsaved:
        if path not in cached:
            raise unsaved[path]
        typer.echo(
            f"warning: {path} cannot be written, so this run's durations and failures are not "
            "kept. Give --durations, or set GPUCI_CACHE_DIR to a folder that you can write.",
            err=True,
        )
    raise typer.Exit(INTERRUPTED if run.result.interrupted else 0 if run.result.passed else 1)


def _run_with_progress(run: Run, autosave: Autosave, report: str) -> None:
    with show_progress(run.result) as progress:

        def observe(job: JobResult, doing: str | None) -> None:
            if doing is None:
                autosave.changed()
            progress.update(job, doing)

        def tell(line: str) -> None:
            autosave.changed()
            progress.tell(line)

        async def work() -> None:
            if signals_heard:
                raise asyncio.CancelledError
            asyncio.get_running_loop().call_later(0.1, import_module, report)
            await run.execute()

        run.tracker.observe, run.tracker.tell = observe, tell
        run.result.interrupted = run_until_interrupted(work())
