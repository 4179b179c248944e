"""A base that failed is to blame only if the head passes in a copy like the base's."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gpuci.compare.footprints import Evidence
from gpuci.config.load import Project
from gpuci.engine.request import Comparing, RunOptions
from gpuci.engine.run import Run
from gpuci.machine.manifest import files_read
from gpuci.project.revision import head_as_base
from gpuci.results.model import JobResult
from gpuci.suites.plan import SuiteJob, as_base_group
from gpuci.util.waiting import to_the_end


class Control(NamedTuple):
    failure: JobResult | None
    evidence: Evidence


async def run_control(project: Project, jobs: Sequence[SuiteJob], logs: Path) -> Control:
    """`jobs` are the head's, all local: one that was compared, after those that it needs."""
    logs.mkdir(exist_ok=True)
    with ExitStack() as stack:
        copy = await to_the_end(asyncio.to_thread(stack.enter_context, head_as_base(project)))
        await to_the_end(asyncio.to_thread(copy.borrow, files_read(project, jobs)))
        options = RunOptions(Comparing(copy, is_forced=False, removed=[], side="head"))
        run = Run(project, copies := list(map(_in_copy, jobs)), logs, options)
        await run.execute()
    evidence = Evidence()
    for each in run.tracker.evidence.values():
        evidence.add(each)
    *needed, compared = (run.tracker[job] for job in copies)
    # Tests that lack a file often skip themselves, which clears the copy of nothing.
    failures = [each for each in needed if each.status.is_failure]
    failures += [] if compared.status.is_pass else [compared]
    return Control(next(iter(failures), None), evidence)


def _in_copy(job: SuiteJob) -> SuiteJob:
    needs = [(as_base_group(name), target) for name, target in job.needs]
    return replace(job, is_base=True, twin=None, is_new=False, selection=None, needs=needs)
