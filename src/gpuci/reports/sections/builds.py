"""The grid of `gpuci build`: a row for each file, and a column for each architecture."""

from collections import defaultdict
from collections.abc import Iterator

from gpuci import archs
from gpuci.reports.document import Role, Row, Section, Table
from gpuci.reports.formatting import ABSENT, status
from gpuci.results.model import JobResult, RunResult


def sections(result: RunResult) -> Iterator[Section]:
    jobs = [job for job in result.jobs if job.kind == "build"]
    built_for = sorted({job.arch for job in jobs if job.arch}, key=archs.order)
    columns = built_for or ["Status"]
    has_several_targets = len({job.target for job in jobs}) > 1
    by_file = defaultdict(list)
    for job in jobs:
        by_file[f"{job.name} on {job.target}" if has_several_targets else job.name].append(job)
    rows = [_row(file, builds, columns) for file, builds in by_file.items()]
    table = Table(["File", *columns], rows, quoted=built_for)
    yield Section("builds", "Builds", Role.JOBS, [table])


def _row(file: str, builds: list[JobResult], columns: list[str]) -> Row:
    """A job with no architecture ended before it had one, so its status fills the row."""
    statuses = {arch: status(job) for job in builds for arch in columns if job.arch in (arch, None)}
    return Row({"File": file, **dict.fromkeys(columns, ABSENT), **statuses}, builds)
