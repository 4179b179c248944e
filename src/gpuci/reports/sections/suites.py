"""The tables of `gpuci run`: each variant of a suite on each target, and the skipped tests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpuci.reports.document import Cell, Content, Own, Role, Row, Section, Table
from gpuci.reports.formatting import ABSENT, WORST_FIRST, duration
from gpuci.results.model import JobResult, RunResult, Status
from gpuci.util.text import one_line, some_of

_FIGURES = ("Jobs", "Passed", "Failed", "Skipped", "Time")
_SHOWN_REASONS = 10
_LISTED_TESTS = 1000


def sections(result: RunResult) -> Iterator[Section]:
    variants = defaultdict(list)
    for job in result.jobs:
        if job.kind == "run":
            variants[job.variant, job.target].append(job)
    rows = [_variant(name, target, jobs) for (name, target), jobs in variants.items()]
    table = Table(("Suite", "Target", "Status", *_FIGURES), rows, _FIGURES)
    yield Section("suites", "Suites", Role.JOBS, [table])
    rows = list(_skipped_tests(result))
    table = Table(("Count", "Jobs", "Why", "Tests"), rows, ("Count",), ("Why", "Tests"))
    yield Section("skipped-tests", "Skipped tests", tables=[table])


def _variant(name: str, target: str, jobs: Sequence[JobResult]) -> Row:
    items = [_item(job.item, job) for job in jobs if job.item is not None]
    values = {"Suite": name, "Target": target, "Jobs": Own(f"{len(jobs):,}"), **_totals(jobs)}
    return Row(values, jobs, children=items)


def _item(name: str, job: JobResult) -> Row:
    needs_attention = job.attempts and job.status != Status.PASS
    return Row({"Suite": name, **_totals([job])}, [job], is_extra=not needs_attention)


def _totals(jobs: Sequence[JobResult]) -> dict[str, Content]:
    worst = min(jobs, key=lambda job: WORST_FIRST.index(job.status))
    counts = [job.tests for job in jobs if job.tests]
    times = [job.run_seconds for job in jobs if job.run_seconds is not None]
    tests = {
        name.title(): Own(f"{sum(getattr(each, name) for each in counts):,}") if counts else ABSENT
        for name in ("passed", "failed", "skipped")
    }
    status = Cell(Own(worst.status), worst.status, worst if len(jobs) == 1 else None)
    return {"Status": status, **tests, "Time": duration(sum(times) if times else None)}


def _skipped_tests(result: RunResult) -> Iterator[Row]:
    """A row for each reason, the most common first."""
    by_reason = defaultdict(list)
    for job in result.jobs:
        for case in job.cases:
            if case.outcome == "skipped":
                by_reason[case.message].append((job, case.full_name))
    for number, reason in enumerate(sorted(by_reason, key=lambda each: -len(by_reason[each]))):
        jobs = list({job.id: job for job, _ in by_reason[reason]}.values())
        names = list(dict.fromkeys(name for _, name in by_reason[reason]))
        listed = [one_line(name) for name in names[:_LISTED_TESTS]]
        listed += [f"and {len(names) - len(listed):,} more"] if names[_LISTED_TESTS:] else []
        values = {
            "Count": Own(f"{len(by_reason[reason]):,}"),
            "Jobs": some_of((f"{job.name} on {job.target}" for job in jobs), 1),
            "Why": one_line(reason, 200) or Own("no reason was given"),
            "Tests": one_line(some_of(names, 2)),
        }
        more = "\n".join(listed) if len(names) > 2 else ""
        yield Row(values, jobs, is_extra=number >= _SHOWN_REASONS, more=more)
