"""A job: one piece of work on one target, with one verdict."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, NamedTuple, Protocol, Self, TypeVar

from gpuci import archs, limits
from gpuci.config.targets import LeasedTarget, Target
from gpuci.errors import GpuciError, TargetError
from gpuci.jobs.checks import Checks
from gpuci.machine.container_choice import Container
from gpuci.results.model import JobResult, Reason


class OtherRevision(Hashable, Protocol):
    @property
    def side(self) -> str: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """All that the engine needs to know of a job. Each kind adds its own fields."""

    # The start of the id, which also chooses the job's section in reports.
    kind: ClassVar[str]
    # Whether the job runs none of what it builds, and so never uses a GPU.
    only_builds: ClassVar[bool] = False

    name: str
    target: Target
    timeout: float
    container: Container | None = None
    # A build has its architecture from the start. Other jobs get theirs from the machine.
    arch: str | None = None
    # Why the job will not run, if planning shows that already.
    skip: str | None = None
    skip_reason: Reason | None = None
    # Which run of its file this is, if the file has several.
    run: str | None = None
    # The jobs that must pass first, as pairs of their `needed_as` and their target.
    needs: Sequence[tuple[str, str]] = ()
    secrets: Sequence[str] = ()
    checks: Checks = field(default_factory=lambda: Checks("off"))
    # How many jobs may share each GPU, and how often a failed attempt is repeated.
    slots: int = 1
    retries: int = 0
    # These two are known once the job is bound to a machine.
    gpus: int = 0
    expected_seconds: float | None = None
    # None for the working tree. A job in another revision is in no report.
    revision: OtherRevision | None = None

    @property
    def label(self) -> str:
        return self.name + (f"[{self.run}]" if self.run else "") + self.side_suffix

    @property
    def side_suffix(self) -> str:
        return f" ({self.revision.side})" if self.revision else ""

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.label}@{self.target.name}"

    @property
    def needed_as(self) -> str:
        """The name by which other jobs need this one."""
        return self.id

    @property
    def group(self) -> str | None:
        """The jobs of a group share one `prepare` on each machine."""
        return None

    @property
    def installs(self) -> bool:
        """Whether `prepare` alone puts in place all that the job runs."""
        return False

    @property
    def needs_gpus_known(self) -> bool:
        return not self.only_builds

    @property
    def is_compared(self) -> bool:
        """Whether --base compares this job with its base job."""
        return True

    @property
    def uses_base(self) -> bool:
        """Whether the machine needs the base's files for this job."""
        return self.is_compared

    @property
    def lists_items(self) -> bool:
        """Whether this job stands for several, which the machine has yet to list."""
        return False

    @property
    def shard(self) -> tuple[int, int] | None:
        """Set if --shard divides the listed items."""
        return None

    def for_items(self, items: Sequence[str]) -> Sequence[Self]:
        """The jobs that replace one that `lists_items`."""
        raise NotImplementedError

    def result_fields(self) -> Mapping[str, object]:
        """What else identifies the job in its result."""
        return {}

    def as_planned(self) -> "Job":
        """For `gpuci plan`: with the architecture or the skip that the config already implies."""
        return self

    def describe(self) -> Iterator[str]:
        """Phrases for `gpuci plan`."""
        yield from ()


J = TypeVar("J", bound=Job)


class Need(NamedTuple):
    """The jobs behind one entry of a job's `needs`. All have ended, and none has failed."""

    name: str
    target: str
    results: Mapping[Job, JobResult]
    ran_here: Set[Job]
    # The results of the jobs that these jobs needed in their turn.
    earlier: Sequence[JobResult]


def grouped(jobs: Iterable[J], key: Callable[[J], Hashable]) -> list[list[J]]:
    groups = defaultdict[Hashable, list[J]](list)
    for job in jobs:
        groups[key(job)].append(job)
    return list(groups.values())


def bounded(jobs: Iterable[J]) -> list[J]:
    planned = list(islice(jobs, limits.JOBS + 1))
    if len(planned) > limits.JOBS:
        raise GpuciError(
            f"this would be more than {limits.JOBS:,} jobs, the limit. "
            "Name fewer files, suites, targets or architectures."
        )
    return planned


def too_many_items(count: int) -> TargetError:
    return TargetError(
        f"with its {count:,} items, the run has more than {limits.JOBS:,} jobs, "
        "the limit. List files, not single tests"
    )


def skip_for_arch(limit: Sequence[str], target: Target) -> str | None:
    """If the config tells the architecture, no machine is rented just to find it out."""
    is_costly = isinstance(target, LeasedTarget) and target.device == "gpu"
    arch = is_costly and (target.arch or archs.of_card(target.expected_gpu or ""))
    return f"it is only for {', '.join(limit)}" if arch and not archs.within(arch, limit) else None
