"""What every report says of a comparison with the base."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gpuci.compare.counts import was_compared
from gpuci.compare.resources import ResourceChange, resource_changes
from gpuci.reports import counts, formatting
from gpuci.results.model import Benchmark, Change, JobResult, RunResult

FIGURES = ("Base", "Head", "Change", "95% interval", "Rounds")
RESOURCE_FIGURES = ("Registers", "Spills", "Stack", "Shared", "Occupancy")
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Compared:
    job: JobResult
    benchmark: Benchmark
    verdict: Change

    @property
    def has_changed(self) -> bool:
        return self.verdict in (Change.SLOWER, Change.FASTER)

    @property
    def label(self) -> str:
        only_warns = self.verdict == Change.SLOWER and self.benchmark.warn_only
        return f"{self.verdict} (warning)" if only_warns else self.verdict

    @property
    def cells(self) -> dict[str, str]:
        each = self.benchmark
        head = each.figure
        like = each.base_value or head or 0
        base, head_text = (formatting.quantity(x, each.unit, like) for x in (each.base_value, head))
        change = "-" if each.change_percent is None else _percent(each.change_percent)
        interval = " to ".join(map(_percent, each.interval_percent or ())) or "-"
        texts = base, head_text, change, interval, str(len(each.head_values or ()) or "-")
        return dict(zip(FIGURES, texts, strict=True))

    @property
    def remark(self) -> str:
        """For a change, its likely cause. For the rest, why there is no more to say."""
        if self.has_changed and not self.benchmark.reason:
            return _likely_cause(self.job, self.benchmark.name)
        state = self.job.base and self.job.base.state
        not_run = {"identical": "not timed: nothing that it is made from has changed"}
        return self.benchmark.reason or {**not_run, "broken": "the base did not run"}.get(
            state or "", ""
        )


def compared(result: RunResult) -> list[Compared]:
    """What got slower comes first, and of that the worst."""
    rows = [
        Compared(job, each, each.verdict)
        for job in result.jobs
        for each in job.benchmarks
        if each.verdict
    ]
    order = list(Change)

    def place(row: Compared) -> tuple[int, float]:
        return order.index(row.verdict), -abs(row.benchmark.change_percent or 0) * row.has_changed

    return sorted(rows, key=place)


def tally(result: RunResult) -> str:
    """It holds nobody's text."""
    verdicts = Counter(each.verdict for each in compared(result))
    parts = [f"{verdicts[verdict]:,} {verdict}" for verdict in Change if verdicts[verdict]]
    looked_at = []
    if any(job.base and job.base.resources for job in result.jobs):
        changed = {(job.name, each.kernel) for job, each in kernel_changes(result)}
        parts += (
            [f"{formatting.plural(len(changed), 'kernel')} with other resources"] if changed else []
        )
        looked_at.append("resources")
    if any(map(was_compared, result.jobs)):
        parts += counts.tally(result)
        looked_at.append("memory counts")
    launches = (each for job in result.jobs for each in job.launches or ())
    if held := sum(each.reference == "base" for each in launches):
        parts.append(f"the outputs of {held:,} {'launch' if held == 1 else 'launches'} compared")
    if looked_at and not parts:
        return f"no kernel's {' or '.join(looked_at)} have changed"
    return ", ".join(parts) or "nothing was compared"


def base_name(result: RunResult) -> str:
    assert result.base
    ref, commit = result.base.ref, result.base.commit
    return commit[:7] if commit.startswith(ref) else f"{ref} ({commit[:7]})"


def notes(result: RunResult) -> Iterator[str]:
    """On whole files and suites."""
    if renamed := [
        f"{job.name} (was {job.base.name})" for job in result.jobs if job.base and job.base.name
    ]:
        yield f"Renamed: {formatting.some_of(renamed, 10)}"
    if new := [job.name for job in result.jobs if job.base and job.base.state == "new"]:
        yield f"New: {formatting.some_of(new, 10)}"
    if result.base and result.base.removed:
        yield f"Removed: {formatting.some_of(result.base.removed, 10)}"


def warnings(result: RunResult) -> Iterator[str]:
    yield from (result.base and result.base.warnings) or ()
    broken: dict[str | None, list[str]] = {}
    for job in result.jobs:
        if job.base and job.base.state == "broken":
            broken.setdefault(job.base.message, []).append(job.name)
    for why, names in broken.items():
        yield f"{formatting.some_of(names)} could not be compared with the base: {why}"


def kernel_changes(result: RunResult) -> list[tuple[JobResult, ResourceChange]]:
    """New spills first, then lost occupancy."""
    pairs = [(job, change) for job in result.jobs for change in resource_changes(job)]
    pairs.sort(key=lambda pair: (pair[0].name, pair[1].kernel))
    return sorted(pairs, key=lambda pair: (not pair[1].added_spill, not pair[1].lost_occupancy))


def kernel_cells(change: ResourceChange, arrow: str = "→") -> dict[str, str]:
    absent = dict.fromkeys(RESOURCE_FIGURES, "none")
    old, new = (
        formatting.resource_cells(each) if each else absent
        for each in (change.before, change.after)
    )
    return formatting.before_and_after(old, {name: new[name] for name in RESOURCE_FIGURES}, arrow)


def _likely_cause(job: JobResult, benchmark: str) -> str:
    """The kernel of that name, or else any in the file."""
    changes = [each for each in resource_changes(job) if each.before and each.after]
    named = {each.kernel for each in job.resources or () if _is_named(each.kernel, benchmark)}
    causes = []
    for change in (each for each in changes if not named or each.kernel in named):
        moved = (
            f"{name.lower()} {cell}"
            for name, cell in kernel_cells(change, "->").items()
            if "->" in cell
        )
        causes.append(f"{change.kernel}: {', '.join(moved)}")
    return "; ".join(causes[:_MOST_CAUSES])


def _is_named(kernel: str, benchmark: str) -> bool:
    bare = re.split("[<(]", kernel)[0].rpartition("::")[2]
    return bare in re.findall(r"\w+", benchmark)


def _percent(value: float) -> str:
    return f"{round(value, 1) + 0:+.1f}%"
