"""What a shard records of the whole, so that `gpuci report` can tell when another is missing."""

from collections.abc import Sequence

from gpuci.engine.trust import skip_forbidden
from gpuci.results.model import Shard
from gpuci.results.shards import digest
from gpuci.suites.plan import Selection, SuitePlan, is_due


def describe_shards(
    plan: SuitePlan, selection: Selection, env_options: Sequence[str], untrusted: bool
) -> list[Shard]:
    """One for each target. As in `plan --matrix`, a shard that would only skip is not needed."""
    # --env counts as it was typed, so a bare NAME may bring each shard its own value, like a seed.
    options = selection.level, selection.arguments, selection.images.override, sorted(env_options)
    number, of = selection.shard
    allowed = skip_forbidden(list(plan.undivided)) if untrusted else plan.undivided
    runnable = {job.id for job in allowed if not job.skip}
    shards = []
    for target in dict.fromkeys(job.target.name for job in plan.undivided):
        places = {job: place for job, place in plan.undivided.items() if job.target.name == target}
        busy = {
            None if place is None else place % of + 1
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
