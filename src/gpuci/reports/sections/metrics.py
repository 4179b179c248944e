"""The benchmarks that neither the comparison nor the table of kernels shows."""

from collections.abc import Iterator

from gpuci.reports.document import Row, Section, Table
from gpuci.reports.formatting import reading
from gpuci.results.model import RunResult


def sections(result: RunResult) -> Iterator[Section]:
    rows = [
        Row(
            {"Job": job.name, "Metric": each.name, "Target": job.target, "Value": reading(each)},
            [job],
            each.name,
        )
        for job in result.jobs
        for each in job.benchmarks
        if job.kind != "test" and not each.verdict
    ]
    table = Table(("Job", "Metric", "Target", "Value"), rows, ("Value",))
    yield Section("metrics", "Metrics", tables=[table])
