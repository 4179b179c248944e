"""Follows each benchmark through the results of several commits."""

from collections import defaultdict
from collections.abc import Sequence

from gpuci.results.model import Point, RunResult, Trend


def by_commit(results: Sequence[RunResult]) -> list[list[RunResult]]:
    """The oldest commit first. A result that names no commit goes with the newest."""
    groups = defaultdict(list)
    for result in results:
        groups[result.commit].append(result)
    nameless = groups.pop(None, [])

    def age(group: list[RunResult]) -> tuple[str, str]:
        started = min(each.started for each in group)
        return max(each.committed or started for each in group), started

    *earlier, newest = sorted(groups.values(), key=age) or [[]]
    return [*earlier, newest + nameless]


def find_trends(results: Sequence[RunResult]) -> list[Trend]:
    """Takes a result for each commit. Figures from other GPUs or methods are other trends."""
    points = defaultdict(list)
    for result in results:
        gpus = {target.name: target.gpu for target in result.targets}
        for job in result.jobs:
            for each in job.benchmarks:
                if each.figure is not None:
                    key = job.name, each.name, job.target, gpus[job.target], each.unit, each.better
                    point = Point(commit=result.commit or "", value=each.figure)
                    points[*key, each.measured_by].append(point)
    return [
        Trend(job=job, name=name, target=target, gpu=gpu, unit=unit, better=better, points=own)
        for (job, name, target, gpu, unit, better, _), own in points.items()
        if len(own) > 1
    ]
