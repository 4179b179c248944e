"""Gives a suite the artifacts that the suites it needs have made in other trees."""

from functools import partial
from pathlib import Path

from gpuci.jobs.context import JobContext
from gpuci.jobs.job import Need
from gpuci.jobs.verdict import JobEnded
from gpuci.machine.upload import upload
from gpuci.results.model import Status
from gpuci.suites.artifacts import Artifacts, is_edited
from gpuci.suites.job import SuiteJob
from gpuci.util.text import some_of


async def bring_artifacts(job: SuiteJob, ctx: JobContext) -> None:
    shared, is_working_tree = ctx.machine.shared, _is_in_working_tree(job)
    for need in ctx.needs:
        needed = [each for each in need.results if isinstance(each, SuiteJob)]
        elsewhere = [each for each in needed if each not in need.ran_here]
        key = (need.name, need.target, ctx.checkout.root)
        shared.value(("stale", *key), partial(_note_stale, ctx, need, needed))
        if elsewhere and not (is_working_tree and _is_in_working_tree(needed[0])):
            await shared.result(key, partial(_place, ctx, need, elsewhere, is_working_tree))
        if needed[0].suite.artifacts:
            continue
        if need.target == job.target.name:
            machines = sorted(filter(None, {need.results[each].machine for each in elsewhere}))
            places = [f"another machine, {name}" for name in machines]
        else:
            places = [need.target] if ctx.checkout.revision else []
        ctx.hints += [
            f"{need.name} ran on {each}, and lists no `artifacts` to bring here" for each in places
        ]


def _is_in_working_tree(job: SuiteJob) -> bool:
    return job.target.provider == "local" and not (job.revision or job.stand_in)


def _note_stale(ctx: JobContext, need: Need, jobs: list[SuiteJob]) -> None:
    for job in (each for each in jobs if need.results[each].status.is_pass):
        if stale := sorted(Artifacts(ctx.checkout.project.folder, job, need).stale):
            note = f"it did not write {some_of(stale, 1)}, which `needs` copies to no other tree"
            need.results[job].note(note)


async def _place(ctx: JobContext, need: Need, jobs: list[SuiteJob], is_working_tree: bool) -> None:
    remote, root, files = ctx.machine.remote, ctx.checkout.root, dict[str, Path]()
    for job in jobs:
        artifacts = Artifacts(ctx.checkout.project.folder, job, need)
        whose = f"{job.label} on {need.target}"
        if need.results[job].status.is_pass and (patterns := artifacts.stale_patterns()):
            raise JobEnded(
                Status.ERROR,
                f"it needs {whose}, whose artifact {patterns[0]} is older than the run. "
                "If it is up to date, `touch` it in that suite's `run`",
            )
        if altered := artifacts.altered():
            raise JobEnded(
                Status.ERROR,
                f"it needs {some_of(altered, 1)} from {whose}, which was masked or held back for "
                "a secret. Keep the secret out of it, or it out of `artifacts`",
            )
        files |= artifacts.to_pass_on()
    sent = await upload(remote, files.values())
    since, results = ctx.run.started_ns, ctx.run.result.jobs
    edited = [
        name for name in files if is_working_tree and is_edited(Path(root), name, since, results)
    ]
    if edited:
        raise JobEnded(
            Status.ERROR,
            f"{need.name} on {need.target} wrote {some_of(edited, 1)}, which also changed in the "
            "checkout during the run. The checkout is left as it is, and the suite's version is "
            f"at {files[edited[0]]}. Run again",
        )
    await remote.place(
        files=[{"path": f"{root}/{name}", "replaces": True, **sent[files[name]]} for name in files]
    )
