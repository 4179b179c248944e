"""The registers, spills and occupancy of each kernel on each architecture."""

import heapq
from collections.abc import Iterator

from gpuci import archs
from gpuci.reports.document import Cell, Own, Role, Row, Section, Table
from gpuci.reports.formatting import ABSENT, RESOURCE_FIGURES, resource_cells
from gpuci.results.model import JobResult, Resources, RunResult

# Past this many, a kernel that does not spill is an extra row, unless it is among the largest.
_MANY_KERNELS = 100
_LARGEST = 20


def sections(result: RunResult) -> Iterator[Section]:
    jobs = sorted(result.jobs, key=lambda job: archs.order(job.arch or ""))
    pairs = [(job, kernel) for job in jobs for kernel in job.resources or ()]
    spilling = {_identity(job, kernel) for job, kernel in pairs if kernel.spill_bytes}
    pairs.sort(key=lambda pair: ((name := _identity(*pair)) not in spilling, name))
    are_many = len(pairs) > _MANY_KERNELS
    lean = [kernel for _, kernel in pairs if are_many and kernel.spill_bytes == 0]
    largest = heapq.nlargest(_LARGEST, lean, key=lambda kernel: kernel.registers or 0)
    extra = {*map(id, lean)} - {id(kernel) for kernel in largest if kernel.registers}
    rows = [_row(result, job, kernel, id(kernel) in extra) for job, kernel in pairs]
    doubtful = sum(kernel.spill_bytes != 0 for _, kernel in pairs)
    notes = [Own(f"Of {len(pairs):,} kernels, {doubtful:,} spill or may.")] if are_many else []
    table = Table(("File", "Kernel", "Arch", *RESOURCE_FIGURES), rows, RESOURCE_FIGURES)
    # With a base, the resources that changed say more.
    is_wanted = not result.base and any(job.kind == "build" for job, _ in pairs)
    role = Role.DETAIL if is_wanted else Role.EXTRA
    yield Section("resources", "Resources", role, [table], notes=notes)


def source_name(result: RunResult, job: JobResult, file: str | None) -> str:
    """A project's kernel goes by its source, and by its build too if there are several."""
    if not file:
        return job.name
    is_alone = all(each.name == job.name for each in result.jobs if each.compiles is not None)
    return file if is_alone else f"{job.name}: {file}"


def _identity(job: JobResult, kernel: Resources) -> tuple[str, str, str]:
    return job.name, kernel.file or "", kernel.kernel


def _row(result: RunResult, job: JobResult, kernel: Resources, is_extra: bool) -> Row:
    figures = resource_cells(kernel)
    spills = Cell(figures["Spills"], "worse" if kernel.spill_bytes else "")
    names = {
        "File": source_name(result, job, kernel.file),
        "Kernel": kernel.kernel,
        "Arch": job.arch or ABSENT,
    }
    return Row({**names, **figures, "Spills": spills}, [job], kernel.kernel, is_extra=is_extra)
