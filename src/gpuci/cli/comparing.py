"""What `test`, `build` and `run` share for --base."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.engine.request import Comparing
    from gpuci.jobs.job import Job

Base = Annotated[
    str | None,
    typer.Option(metavar="REF", help="Compare with this git ref. main... is the fork point."),
]
Force = Annotated[
    bool, typer.Option("--force-compare", help="With --base, time even what has not changed.")
]


@dataclass(frozen=True)
class Request:
    ref: str
    is_forced: bool
    # Not with --config-ref, whose config is the only one to trust.
    has_own_config: bool
    # Only if all of the project is run can something be missing from it.
    is_whole: bool


def request(
    ref: str | None, is_forced: bool, config_ref: str | None, is_whole: bool
) -> Request | None:
    if is_forced and not ref:
        raise typer.BadParameter("this needs --base.", param_hint="'--force-compare'")
    if ref == "":
        typer.echo("warning: --base is empty, so nothing is compared.", err=True)
    return Request(ref, is_forced, not config_ref, is_whole) if ref else None


@contextmanager
def with_twins(
    project: "Project", jobs: "Sequence[Job]", asked: Request | None
) -> "Iterator[tuple[Sequence[Job], Comparing | None]]":
    if not asked:
        yield jobs, None
        return
    from gpuci.compare import pairing
    from gpuci.engine.request import Comparing
    from gpuci.kernels.other_revision import by_file, removed_runs
    from gpuci.machine.manifest import files_read
    from gpuci.project.revision import base_tree
    from gpuci.suites.plan import SuiteJob

    with base_tree(project, asked.ref, asked.has_own_config) as base:
        base.borrow(files_read(project, jobs))
        paired: Sequence[Job]
        if suites := [job for job in jobs if isinstance(job, SuiteJob)]:
            is_identical = base.changes.are_none and not asked.is_forced
            paired = suites = pairing.pair_suites(suites, base, is_identical)
            for name in pairing.suites_as_the_head_has_them(suites, base):
                base.warnings.append(
                    f"the base has no suite like `{name}`, so it runs the head's script"
                )
            if not any(job.suite.metrics for job in suites):
                base.warnings.append("no suite has `metrics`, so there is nothing to compare")
            removed = [*pairing.removed_suites(base), *base.removed_items()]
        else:
            kernels = base.kernels()
            paired = pairing.pair_files(jobs, base, kernels)
            removed = pairing.removed_files(base.changes.deleted, kernels)
            removed += removed_runs(paired, by_file(kernels))
        yield paired, Comparing(base, asked.is_forced, removed if asked.is_whole else [])
