"""What a job waits for before it starts: its secrets, and the jobs that it needs."""

import asyncio
import math
import os
from collections.abc import Sequence, Set

from gpuci.engine.tracker import JobTracker
from gpuci.jobs.job import Job, Need, grouped
from gpuci.jobs.verdict import JobEnded
from gpuci.results.model import JobResult, Status
from gpuci.util.tasks import gather, unless


async def wait_for_needs(
    tracker: JobTracker, job: Job, ran_here: Set[Job] = frozenset()
) -> list[Need]:
    """Raises JobEnded if the job can never start."""
    for name in sorted(job.secrets):
        if not os.environ.get(name, "").strip():
            raise JobEnded(Status.ERROR, f"the secret {name} is empty, or not set where gpuci runs")
    needs = []
    for name, target in job.needs:
        if not (results := await tracker.wait_for(job, name, target)):
            continue
        (first, result), label = next(iter(results.items())), name + job.side_suffix
        if failed := next((each for each in results.values() if each.status.is_failure), None):
            message = f"it needs {failed.name} on {target}, which did not pass ({failed.status})"
            raise JobEnded(Status.CANCELLED, message)
        if not any(each.status.is_pass for each in results.values()):
            message = f"it needs {label} on {target}, which was skipped: {result.message}"
            raise JobEnded(Status.SKIPPED, message)
        earlier = [
            each for need in first.needs for each in (await tracker.wait_for(first, *need)).values()
        ]
        needs.append(Need(label, target, results, ran_here, earlier))
    return needs


async def all_needed(tracker: JobTracker, job: Job) -> dict[Job, JobResult]:
    """All the jobs that this job needs, directly or not, with the nearest first."""
    needs, results = list(job.needs), dict[Job, JobResult]()
    for need in needs:
        results |= (found := await tracker.wait_for(job, *need))
        needs += {other for each in found for other in each.needs}.difference(needs)
    return results


def by_needs(jobs: Sequence[Job]) -> list[list[Job]]:
    """Divides the jobs into those that can start at the same time."""
    return grouped(jobs, lambda job: (tuple(job.needs), tuple(job.secrets), job.revision))


def count_ready(tracker: JobTracker, groups: Sequence[Sequence[Job]]) -> float:
    """The unfinished jobs whose needs have passed. A listing may yet give any number."""
    met = (own for own in groups if tracker.has_needs_met(own[0]))
    return sum(math.inf if job.lists_items else 1 for own in met for job in tracker.as_listed(own))


async def until_any_can_start(tracker: JobTracker, groups: Sequence[Sequence[Job]]) -> None:
    """Also returns if no job can ever start. A machine rented sooner would only stand idle."""
    can_start = asyncio.Event()

    async def watch(own: Sequence[Job]) -> None:
        try:
            await wait_for_needs(tracker, own[0])
            can_start.set()
        except JobEnded as ended:
            for job in own:
                tracker.finish(job, ended.verdict)

    await unless(can_start.wait(), gather(map(watch, groups)))
