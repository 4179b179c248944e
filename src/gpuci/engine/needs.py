"""Waits for the suites that a job needs, and gives it the artifacts that they made elsewhere."""

import os
import re
from functools import partial
from pathlib import Path

from wcmatch import glob

from gpuci.engine.suite_steps import Stage
from gpuci.engine.upload import upload
from gpuci.engine.verdict import JobEnded
from gpuci.plan.suites import SuiteJob
from gpuci.results.model import Status


async def meet_needs(stage: Stage, job: SuiteJob) -> None:
    board, machine = stage.board, stage.machine
    for suite, target in job.needs:
        needed = await board.wait_for(suite, target)
        results = [board[each] for each in needed]
        if failed := next((each for each in results if each.status.is_failure), None):
            message = f"it needs {failed.name} on {target}, which did not pass ({failed.status})"
            raise JobEnded(Status.CANCELLED, message)
        if not any(each.status.is_pass for each in results):
            message = f"it needs {suite} on {target}, which was skipped: {results[0].message}"
            raise JobEnded(Status.SKIPPED, message)
        in_one_tree = needed[0].target.provider == job.target.provider == "local"
        if target != job.target.name and not in_one_tree:
            await machine.shared.result((suite, target), partial(_place, stage, needed))


async def _place(stage: Stage, jobs: list[SuiteJob]) -> None:
    machine, files = stage.machine, dict[str, Path]()
    for job in jobs:
        if folder := stage.board[job].files:
            files |= _artifacts(job, Path(folder, "artifacts"))
    sent = await upload(machine.remote, files.values())
    entries = [
        {"path": f"{machine.root}/{name}", "replaces": True, **sent[path]}
        for name, path in files.items()
    ]
    await machine.remote.place(files=entries)


def _artifacts(job: SuiteJob, folder: Path) -> dict[str, Path]:
    """Only what the config names, since a target chose these names and this may be a checkout."""
    patterns = [
        os.path.normpath(
            os.path.join(job.suite.working_directory, re.sub(r"\$\{?\w+\}?", "*", each))
        )
        for each in job.suite.artifacts
    ]
    patterns += [os.path.normpath(f"{each}/**") for each in patterns]
    names = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    wanted = glob.globfilter(names, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB)
    return {name: folder / name for name in wanted if ".git" not in name.split("/")}
