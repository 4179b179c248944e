"""Follows each benchmark through the results of several commits."""

from collections import defaultdict
from collections.abc import Sequence

from gpuci.results.model import Point, RunResult, Trend


def by_commit(results: Sequence[RunResult]) -> list[list[RunResult]]:
    """The oldest commit first. A result that names none goes with the newest."""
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
    """Each is one commit's. Figures from different GPUs or methods make different trends."""
    trends: dict[tuple[object, ...], Trend] = {}
    for result in results:
        gpus = {target.name: target.gpu for target in result.targets}
        for job in result.jobs:
            for each in (each for each in job.benchmarks if each.figure is not None):
                point = Point(commit=result.commit or "", value=each.figure or 0)
                key = job.name, each.name, job.target, gpus[job.target], each.measured_by
                if key in trends:
                    trends[key].points.append(point)
                    continue
                trends[key] = Trend(
                    job=job.name,
                    name=each.name,
                    target=job.target,
                    gpu=gpus[job.target],
                    unit=each.unit,
                    better=each.better,
                    points=[point],
                )
    return [trend for trend in trends.values() if len(trend.points) > 1]
