"""The benchmarks that neither the comparison nor the table of kernels shows."""

from collections.abc import Iterator

from gpuci.reports.document import Row, Section, Table
from gpuci.reports.formatting import quantity
from gpuci.results.model import Benchmark, JobResult, RunResult


def sections(result: RunResult) -> Iterator[Section]:
    jobs = [job for job in result.jobs if job.kind != "test"]
    rows = [_row(job, each) for job in jobs for each in job.benchmarks if not each.verdict]
    table = Table(("Job", "Metric", "Target", "Value"), rows, ("Value",))
    yield Section("metrics", "Metrics", tables=[table])


def _row(job: JobResult, metric: Benchmark) -> Row:
    value = quantity(metric.figure, metric.unit, metric.figure or 0)
    values = {"Job": job.name, "Metric": metric.name, "Target": job.target, "Value": value}
    return Row(values, [job], metric.name)
