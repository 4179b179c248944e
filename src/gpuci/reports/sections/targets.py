"""The hardware and tools of each target."""

from collections.abc import Iterator

from gpuci.reports.document import Own, Role, Row, Section, Table
from gpuci.reports.formatting import hardware, usage
from gpuci.results.model import RunResult, TargetResult


def sections(result: RunResult) -> Iterator[Section]:
    headings = ("Name", "Provider", "GPU", "Arch", "Driver", "Compiler", "Held")
    rows = [Row(dict(zip(headings, _facts(each), strict=True))) for each in result.targets]
    yield Section("targets", "Targets", Role.EXTRA, [Table(headings, rows)])


def _facts(target: TargetResult) -> list[str]:
    gpus = f"{target.gpu_count} x {hardware(target)}" if target.gpu_count else hardware(target)
    tools = (each or "" for each in (target.arch, target.driver, target.compiler))
    return [target.name, target.provider, gpus, *tools, Own(usage([target]))]
