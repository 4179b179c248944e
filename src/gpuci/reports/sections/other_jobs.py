"""The jobs that no other section lists, so that a new kind of job is never missing."""

from gpuci.reports.document import Role, Row, Section, Table
from gpuci.reports.formatting import duration, status
from gpuci.results.model import JobResult


def section(jobs: list[JobResult]) -> Section:
    table = Table(("Job", "Kind", "Target", "Status", "Time"), list(map(_row, jobs)), ("Time",))
    return Section("other-jobs", "Other jobs", Role.JOBS, [table])


def _row(job: JobResult) -> Row:
    names = {"Job": job.name, "Kind": job.kind, "Target": job.target}
    return Row({**names, "Status": status(job), "Time": duration(job.run_seconds)}, [job])
