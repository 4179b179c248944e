"""Waits for the suites that a job needs, and gives it the artifacts that they made elsewhere."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from gpuci.engine.tracker import JobTracker
from gpuci.jobs.secrets import Secrets
from gpuci.jobs.verdict import JobEnded
from gpuci.machine.upload import upload
from gpuci.results.model import Status
from gpuci.suites.artifacts import Artifacts, is_edited
from gpuci.suites.plan import SuiteJob
from gpuci.suites.step import Stage
from gpuci.util.tasks import gather, unless


async def until_any_can_start(tracker: JobTracker, legs: Sequence[list[SuiteJob]]) -> None:
    """Or until none ever can. A machine that was held meanwhile would be paid for and idle."""
    can_start = asyncio.Event()

    async def watch(own: list[SuiteJob]) -> None:
        try:
            require_secrets(own[0].suite.secrets)
            await _wait_for_needs(tracker, own[0])
            can_start.set()
        except JobEnded as ended:
            for job in own:
                tracker.settle(job, ended.verdict.status, ended.verdict.message)

    await unless(can_start.wait(), gather(map(watch, legs)))


async def until_needs_end(tracker: JobTracker, jobs: Iterable[SuiteJob]) -> None:
    for need in {need for job in jobs for need in job.needs}:
        await tracker.wait_for(*need)


def require_secrets(names: Sequence[str]) -> None:
    for name in sorted(set(names) - Secrets(names).values.keys()):
        raise JobEnded(Status.ERROR, f"the secret {name} is empty, or not set where gpuci runs")


async def meet_needs(stage: Stage, job: SuiteJob) -> list[str]:
    """Returns notes on what could not be brought here."""
    notes, shared = [], stage.machine.shared
    in_checkout = job.target.provider == "local" and not job.is_base
    for (suite, target), needed in (await _wait_for_needs(stage.tracker, job)).items():
        await shared.result(("stale", suite, target), partial(_note_stale, stage, needed))
        in_one_tree = in_checkout and needed[0].target.provider == "local"
        elsewhere = [each for each in needed if each not in stage.share.finished]
        if elsewhere and not in_one_tree:
            await shared.result((suite, target), partial(_place, stage, elsewhere, in_checkout))
        if target == job.target.name and not needed[0].suite.artifacts:
            machines = {stage.tracker[each].machine for each in elsewhere}
            notes += [
                f"{suite} ran on another machine, {name}, and lists no `artifacts` to bring here"
                for name in sorted(filter(None, machines))
            ]
        elif job.is_base and not needed[0].suite.artifacts:
            notes.append(f"{suite} ran on {target}, and lists no `artifacts` to bring here")
    return notes


async def _wait_for_needs(
    tracker: JobTracker, job: SuiteJob
) -> dict[tuple[str, str], list[SuiteJob]]:
    met = {}
    for suite, target in job.needs:
        met[suite, target] = needed = await tracker.wait_for(suite, target)
        results = [tracker[each] for each in needed]
        if failed := next((each for each in results if each.status.is_failure), None):
            message = f"it needs {failed.name} on {target}, which did not pass ({failed.status})"
            raise JobEnded(Status.CANCELLED, message)
        if not any(each.status.is_pass for each in results):
            message = f"it needs {suite} on {target}, which was skipped: {results[0].message}"
            raise JobEnded(Status.SKIPPED, message)
    return met


async def _note_stale(stage: Stage, jobs: list[SuiteJob]) -> None:
    for job in jobs:
        result = stage.tracker[job]
        stale = Artifacts(stage.machine.project.folder, job, stage.tracker).stale
        if result.status.is_pass and stale:
            note = f"it did not write {_some(sorted(stale))}, which `needs` copies to no other tree"
            result.notes = list(dict.fromkeys([*result.notes, note]))


async def _place(stage: Stage, jobs: list[SuiteJob], in_checkout: bool) -> None:
    machine, files = stage.machine, dict[str, Path]()
    for job in jobs:
        artifacts = Artifacts(machine.project.folder, job, stage.tracker)
        if stage.tracker[job].status.is_pass and (patterns := artifacts.stale_patterns()):
            raise JobEnded(
                Status.ERROR,
                f"it needs {job.name} on {job.target.name}, whose artifact {patterns[0]} is older "
                "than the run. If it is up to date, `touch` it in that suite's `run`",
            )
        if altered := artifacts.altered():
            raise JobEnded(
                Status.ERROR,
                f"it needs {_some(altered)} from {job.name} on {job.target.name}, which was masked "
                "or held back for a secret. Keep the secret out of it, or it out of `artifacts`",
            )
        files |= artifacts.to_pass_on()
    sent = await upload(machine.remote, files.values())
    if in_checkout:
        since, results = stage.options.started_ns, stage.tracker.result.jobs
        if edited := [
            name for name in files if is_edited(Path(machine.root), name, since, results)
        ]:
            raise JobEnded(
                Status.ERROR,
                f"{jobs[0].suite.name} on {jobs[0].target.name} wrote {_some(edited)}, which also "
                "changed in the checkout during the run. The checkout is left as it is, and the "
                f"suite's version is at {files[edited[0]]}. Run again",
            )
    entries = [
        {"path": f"{machine.root}/{name}", "replaces": True, **sent[path]}
        for name, path in files.items()
    ]
    await machine.remote.place(files=entries)


def _some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if names[1:] else "")
