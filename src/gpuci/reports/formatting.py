"""How every report says the same things: the verdict, figures, and lists of names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gpuci.reports import findings
from gpuci.results.model import (
    PAST_DEADLINE,
    UNTRUSTED,
    Benchmark,
    Change,
    JobResult,
    Resources,
    RunResult,
    Status,
    TargetResult,
)
from gpuci.util.text import dollars
from gpuci.util.text import plural as plural
from gpuci.util.text import some_of as some_of

KINDS: dict[str, str] = {"build": "Builds", "test": "Kernels", "run": "Suites"}
WORST_FIRST = (
    *(Status.BUILD_ERROR, Status.FAIL, Status.TIMEOUT, Status.ERROR, Status.CANCELLED),
    *(Status.FLAKY, Status.PASS, Status.SKIPPED),
)
COUNTED_AS = {
    Status.PASS: "passed",
    Status.FLAKY: "flaky",
    Status.FAIL: "failed",
    Status.BUILD_ERROR: "did not build",
    Status.TIMEOUT: "timed out",
    Status.ERROR: "could not run",
    Status.CANCELLED: "cancelled",
    Status.SKIPPED: "skipped",
}
RESOURCE_FIGURES = ("Registers", "Spills", "Stack", "Shared", "Block", "Occupancy")
SUITE_FIGURES = ("Jobs", "Passed", "Failed", "Skipped", "Time")


def verdict_line(result: RunResult) -> str:
    """It holds nobody's text, so it is safe anywhere."""
    counts = result.counts()
    always = (Status.PASS, Status.SKIPPED)
    parts = [f"{counts[s]} {words}" for s, words in COUNTED_AS.items() if counts[s] or s in always]
    if any(job.kind != "run" for job in result.jobs):
        unchecked = sum(job.status == Status.PASS and job.checked is False for job in result.jobs)
        parts.append(f"{unchecked} unchecked")
    if warnings := sum(each.warns for each in findings.distinct(result)):
        parts.append(plural(warnings, "warning"))
    parts += _not_compared(result)
    word = "INTERRUPTED" if result.interrupted else "PASSED" if result.passed else "FAILED"
    if not result.jobs:
        return f"{word}: nothing ran"
    return f"{word}: {', '.join(parts)}" + "".join(f" ({each})" for each in _caveats(result))


def _not_compared(result: RunResult) -> Iterator[str]:
    verdicts = Counter(each.verdict for job in result.jobs for each in job.benchmarks)
    for verdict in (Change.INCONCLUSIVE, Change.REMOVED):
        if verdicts[verdict]:
            yield f"{plural(verdicts[verdict], 'benchmark')} {verdict}"
    if result.base and result.base.removed:
        noun = "suite" if any(job.kind == "run" for job in result.jobs) else "file"
        yield f"{plural(len(result.base.removed), noun)} removed"


def _was_compared(job: JobResult) -> bool:
    measured = (Change.SLOWER, Change.FASTER, Change.SAME)
    return (
        any(each.verdict in measured or each.head_values for each in job.benchmarks)
        or bool(job.base and (job.base.resources or job.base.counts))
        or any(each.reference == "base" for each in job.launches or ())
    )


def _caveats(result: RunResult) -> Iterable[str]:
    messages, statuses = {job.message for job in result.jobs}, set(result.counts())
    if PAST_DEADLINE in messages:
        yield "the deadline came first"
    if UNTRUSTED in messages:
        yield "GPU targets were skipped: a fork's or other untrusted change"
    broken = sum(bool(job.base and job.base.state == "broken") for job in result.jobs)
    if result.base and not any(map(_was_compared, result.jobs)):
        yield "nothing was compared"
    elif broken:
        yield f"the base did not run for {plural(broken, 'job')}"
    if result.errors:
        yield "the run is incomplete"
    elif not (result.passed or result.interrupted or any(s.is_failure for s in statuses)):
        some_passed = any(status.is_pass for status in statuses)
        yield "--fail-on-skip forbids skips" if some_passed else "nothing passed"


def worst(jobs: Iterable[JobResult]) -> Status:
    return min((job.status for job in jobs), key=WORST_FIRST.index)


def usage(targets: Iterable[TargetResult]) -> str:
    """The machines that were held for them, if any. It holds nobody's text."""
    machines = [machine for target in targets for machine in target.machines or ()]
    if not machines:
        return ""
    costs = [machine.cost for machine in machines if machine.cost is not None]
    seconds = sum(each.seconds for each in machines)
    text = f"{plural(len(machines), 'machine')} for {duration(seconds)}"
    text += " in all" if len(machines) > 1 else ""
    return text + (f", about {dollars(sum(costs))}" if costs else "")


def hardware(target: TargetResult) -> str:
    return "none" if target.device == "cpu" else (target.gpu or "-").removeprefix("NVIDIA ")


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:#.4g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} m {rest:02} s" if minutes else f"{seconds:.2f} s"


def milliseconds(value: float, like: float) -> str:
    """In the unit that suits `like`."""
    if 0 < abs(like) < 1e-4:
        return f"{figure(value * 1e6)} ns"
    return f"{figure(value * 1e3)} us" if abs(like) < 1 else f"{figure(value)} ms"


def quantity(value: float | None, unit: str | None, like: float) -> str:
    """With no unit, it is in milliseconds."""
    if value is None:
        return "-"
    return milliseconds(value, like) if unit is None else f"{figure(value)} {unit}".strip()


def reading(benchmark: Benchmark) -> str:
    return quantity(benchmark.figure, benchmark.unit, benchmark.figure or 0)


def timings_of(job: JobResult) -> list[Benchmark]:
    """A kernel file's, less any that only the base has."""
    return [each for each in job.benchmarks if job.kind == "test" and each.median_ms is not None]


def timing_cells(benchmark: Benchmark) -> dict[str, str]:
    times = {"Median": benchmark.median_ms, "Min": benchmark.min_ms, "Max": benchmark.max_ms}
    cells = {name: quantity(ms, None, benchmark.median_ms or 0) for name, ms in times.items()}
    if benchmark.noise_percent is not None:
        cells["Noise"] = f"{benchmark.noise_percent:.1f}%"
    if benchmark.gb_per_s:
        cells["GB/s"] = figure(benchmark.gb_per_s)
    if rate := benchmark.flop_per_s:
        cells["FLOP/s"] = f"{figure(rate / 1e12)} T" if rate >= 1e12 else f"{figure(rate / 1e9)} G"
    return cells


def resource_cells(kernel: Resources) -> dict[str, str]:
    occupancy = None if kernel.occupancy_percent is None else f"{kernel.occupancy_percent:.0f}%"
    values = (kernel.registers, kernel.spill_bytes, kernel.stack_bytes, kernel.shared_bytes)
    texts = ("-" if each is None else str(each) for each in (*values, kernel.block_size, occupancy))
    return dict(zip(RESOURCE_FIGURES, texts, strict=True))


def before_and_after(old: Mapping[str, str], new: Mapping[str, str], arrow: str) -> dict[str, str]:
    return {k: cell if old[k] == cell else f"{old[k]} {arrow} {cell}" for k, cell in new.items()}


def suite_legs(jobs: Iterable[JobResult]) -> dict[tuple[str, str], list[JobResult]]:
    """The jobs of each suite, with its matrix values, on each target."""
    legs = defaultdict(list)
    for job in jobs:
        legs[job.leg, job.target].append(job)
    return legs


def suite_cells(jobs: Sequence[JobResult]) -> dict[str, str]:
    counts = [job.tests for job in jobs if job.tests]
    times = [job.run_seconds for job in jobs if job.run_seconds is not None]
    tests = {
        name.title(): f"{sum(getattr(each, name) for each in counts):,}" if counts else "-"
        for name in ("passed", "failed", "skipped")
    }
    return {**tests, "Time": duration(sum(times) if times else None)}


def by_name_and_arch(jobs: Sequence[JobResult]) -> dict[str, dict[str, JobResult]]:
    """The rows of the grid of builds."""
    several_targets = len({job.target for job in jobs}) > 1
    rows = defaultdict[str, dict[str, JobResult]](dict)
    for job in jobs:
        rows[f"{job.name} on {job.target}" if several_targets else job.name][job.arch or ""] = job
    return rows


def aside(job: JobResult) -> str:
    """The one fact to put beside its status."""
    if job.tests and job.tests.failed:
        return f"{job.tests.failed:,} of {job.tests.total:,} failed"
    if job.tests:
        return f"{job.tests.passed:,} passed" if job.tests.total else "no results"
    if job.checked is False:
        return "no kernel" if job.kind == "build" else "unchecked"
    if len(job.benchmarks) == 1:
        return reading(job.benchmarks[0])
    return "" if job.run_seconds is None else duration(job.run_seconds)
