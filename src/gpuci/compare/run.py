"""The one comparison, for every kind of job: runs the base job, then both sides turn about."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from gpuci.compare.base import BaseOnMachine
from gpuci.compare.own_code import Fairness, NamedFiles, WholeTree
from gpuci.compare.rounds import run_rounds
from gpuci.compare.rules import add_removed
from gpuci.compare.sides import BaseFailed, Engine, Side, failure_of_base
from gpuci.jobs.context import JobContext
from gpuci.jobs.job import Job
from gpuci.jobs.runner import JobRunner, Preparation
from gpuci.jobs.verdict import JobEnded, Verdict, verdict_of
from gpuci.results.model import BaseSide, Change, JobDetails, Status

# A suite's base that takes this long, and ten times the head's time, is taken to hang.
_LEAST_PATIENCE_SECONDS = 300


async def compare(
    engine: Engine,
    base: BaseOnMachine,
    job: Job,
    runner: JobRunner[Any, Any],
    preparation: Preparation,
    ctx: JobContext,
) -> None:
    """The head has run. The base starts only now, so a base that hangs cannot hold the head up."""
    if base.pairing.is_identical(job):
        return _record(ctx.details, BaseSide(state="identical"))
    if not (other := base.job_for(job)):
        return _record(ctx.details, BaseSide(state="new"))
    if runs_in_tree := base.pairing.runs_in_tree(job):
        patience = max(_LEAST_PATIENCE_SECONDS, 10 * (ctx.details.run_seconds or 0))
        other = replace(other, timeout=min(other.timeout, patience))
    log = ctx.run.new_log(f"{job.label}@{job.target.name}-{'rounds' if runs_in_tree else 'base'}")
    side = BaseSide(
        state="compared", name=other.name if other.name != job.name else None, log=str(log.path)
    )
    in_base = {"checkout": base.checkout, "watch": base.watch(other, is_timed=True)}
    with ctx.child("base", name=other.label, log=log, **in_base) as base_ctx:
        if is_timed := ctx.details.benchmarks or runner.is_timed(other, base_ctx):
            ready = await engine.prepare(other, base_ctx)
        else:
            ready = Preparation(await verdict_of(runner.compile(other, base_ctx), log), base_ctx)
        head = Side(job, runner, preparation, ctx, log)
        theirs = Side(other, runner, ready, base_ctx, log)
        fairness = (WholeTree if runs_in_tree else NamedFiles)(engine, base, head, theirs)
        try:
            if isinstance(ready.value, Verdict):
                side.log = ready.ctx.log.kept_path()
                raise await _why_unready(engine, other, ready.value)
            if is_timed:
                await _note_removed_items(head, theirs)
                side.state = await _compare(head, theirs, fairness, base.pairing.is_forced)
        except BaseFailed as failure:
            await fairness.require_own_fault(failure)
            side.state, side.message = "broken", str(failure)
        side.resources = base_ctx.details.resources
    return _record(ctx.details, side)


async def _compare(
    head: Side, base: Side, fairness: Fairness, is_forced: bool
) -> Literal["compared", "identical"]:
    runner, ours, theirs = head.runner, head.ctx.details, base.ctx.details
    built = await verdict_of(
        runner.fingerprint(base.job, base.preparation.value, base.ctx), base.log
    )
    if isinstance(built, Verdict):
        raise failure_of_base(built)
    own = await runner.fingerprint(head.job, head.preparation.value, head.ctx)
    if own.code and own == built and not is_forced:
        return "identical"
    verdict = await verdict_of(runner.run(base.job, base.preparation.value, base.ctx), base.log)
    if not verdict.status.is_pass:
        raise failure_of_base(verdict)
    await fairness.require_own_code()
    if _is_guessed(ours) != _is_guessed(theirs):
        raise BaseFailed("only one side's `launches` are given, so their sizes would differ")
    for key in (key for key in own.settings if own.settings[key] != built.settings[key]):
        head.ctx.note(f"`{key}` is not the same in the base, which may explain a change in time")
    await run_rounds(head.job, head.ctx, theirs.benchmarks, base=base.measure, head=head.measure)
    for benchmark in ours.benchmarks if (doubt := fairness.doubt) else ():
        if benchmark.verdict == Change.SAME:
            benchmark.verdict, benchmark.reason = Change.INCONCLUSIVE, doubt
    return "compared"


async def _why_unready(engine: Engine, job: Job, verdict: Verdict) -> Exception:
    if not job.group:
        return failure_of_base(verdict)
    needed = (await engine.all_needed(job)).values()
    # A job that is cancelled says only that something else went wrong.
    causes = {each.status for each in needed if each.status.is_failure} | {verdict.status}
    if causes & {Status.ERROR, Status.TIMEOUT}:
        return JobEnded(Status.ERROR, f"the base could not be made ready: {verdict.message}")
    return BaseFailed(verdict.message) if Status.FAIL in causes else failure_of_base(verdict)


async def _note_removed_items(head: Side, base: Side) -> None:
    async def note() -> None:
        # If the base cannot list its items, the head's can be compared all the same.
        with suppress(JobEnded), base.preparation.ctx.child() as ctx:
            listed = await base.runner.list_items(base.job, base.preparation.value, ctx)
            gone = sorted(set(listed).difference(head.preparation.items))
            rules = head.ctx.checkout.project.config.regression
            add_removed(head.ctx.run.result, [f"{head.job.group}:{item}" for item in gone], rules)

    if head.preparation.items:
        await head.ctx.machine.shared.result(("removed items", head.job.group), note)


def _record(details: JobDetails, side: BaseSide) -> None:
    """Also gives a verdict to each benchmark that no rounds have judged."""
    details.base = side
    verdicts = {"new": Change.NEW, "identical": Change.SAME}
    for benchmark in details.benchmarks:
        benchmark.verdict = benchmark.verdict or verdicts.get(side.state, Change.INCONCLUSIVE)


def _is_guessed(details: JobDetails) -> bool:
    return any(each.origin not in (None, "config") for each in details.launches or ())
