"""What `test`, `build` and `run` share: running jobs with progress, saving and reporting."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import typer

from gpuci.cli.early_stop import record_stop, signals_heard
from gpuci.cli.options import INTERRUPTED, Running, seconds
from gpuci.engine import api
from gpuci.engine.autosave import Autosave
from gpuci.engine.request import RunRequest
from gpuci.engine.run import Run
from gpuci.reports import Renderer
from gpuci.reports.progress import show_progress
from gpuci.results.model import JobResult, RunResult
from gpuci.results.saving import FILE_NAME
from gpuci.util.tasks import run_until_interrupted

# The terminal report is slow to import, so it is imported while the targets work.
_REPORT = "gpuci.reports.terminal"


def execute(
    request: RunRequest,
    running: Running,
    verbose: bool,
    more: Mapping[Path, Renderer] = {},
    cached: Mapping[Path, Renderer] = {},
) -> None:
    """Also draws `more` files from the result, and the `cached` ones that a run can do without."""
    if request.force_compare and not running.base:
        raise typer.BadParameter("this needs --base.", param_hint="'--force-compare'")
    if running.base == "":
        typer.echo("warning: --base is empty, so nothing is compared.", err=True)
    request = replace(
        request,
        base=running.base or None,
        deadline=seconds("--deadline", running.deadline),
        log_folder=running.log_dir,
        fail_on_skip=running.fail_on_skip,
    )
    files = {**running.files(), **more, **cached}
    with api.open_run(request) as run:
        files = {run.logs / FILE_NAME: RunResult.to_json, **files}
        renderers = {path: partial(render, run.result) for path, render in files.items()}
        autosave = Autosave(renderers)
        try:
            for path, error in autosave.save().items():  # so that a bad path costs no run
                if path not in cached:
                    raise error
            _run_with_progress(run, autosave)
        except BaseException as stop:
            record_stop(run.result, stop)
            raise
        finally:
            unsaved = autosave.save(is_last=True)
    import_module(_REPORT).print_report(run.result, verbose)
    for path in unsaved:
        if path not in cached:
            raise unsaved[path]
        typer.echo(
            f"warning: {path} cannot be written, so this run's durations and failures are not "
            "kept. Give --durations, or set GPUCI_CACHE_DIR to a folder that you can write.",
            err=True,
        )
    raise typer.Exit(INTERRUPTED if run.result.interrupted else 0 if run.result.passed else 1)


def _run_with_progress(run: Run, autosave: Autosave) -> None:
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
            asyncio.get_running_loop().call_later(0.1, import_module, _REPORT)
            await run.execute()

        run.tracker.observe, run.tracker.tell = observe, tell
        run.result.interrupted = run_until_interrupted(work())
