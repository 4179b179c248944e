"""What a shard records of the whole, so that `gpuci report` can tell when another is missing."""

from gpuci.jobs.selection import Selection
from gpuci.jobs.trust import skip_if_forbidden
from gpuci.results.model import Shard
from gpuci.results.shards import digest
from gpuci.suites.job import shard_of
from gpuci.suites.plan import SuitePlan, is_due


def describe_shards(plan: SuitePlan, selection: Selection) -> list[Shard]:
    """One for each target. As in `plan --matrix`, a shard that would only skip is not needed."""
    # --env counts as it was typed, so a bare NAME may bring each shard its own value, like a seed.
    typed = sorted(selection.env_as_typed)
    options = selection.level, selection.arguments, selection.images.override, typed
    number, of = selection.shard or (1, 1)
    allowed = map(skip_if_forbidden, plan.undivided) if selection.untrusted else plan.undivided
    runnable = {job.id for job in allowed if not job.skip}
    shards = []
    for target in dict.fromkeys(job.target.name for job in plan.undivided):
        places = {job: place for job, place in plan.undivided.items() if job.target.name == target}
        busy = {
            None if place is None else shard_of(place, of)
            for job, place in places.items()
            if job.id in runnable and is_due(job, selection.failed)
        }
        jobs = [(job.name, place) for job, place in places.items()]
        shard = Shard(
            target=target,
            number=number,
            of=of,
            needed=None if None in busy or len(busy) == of else sorted(filter(None, busy)),
            work=digest(jobs, *options),
            variant=digest(sorted(selection.env.items())),
        )
        shards.append(shard)
    return shards
