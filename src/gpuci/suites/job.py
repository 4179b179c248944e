"""A suite's job: its script, run once for one set of matrix values and one item."""

import itertools
import re
import shlex
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gpuci.config.suites import SuiteEntry
from gpuci.errors import GpuciError
from gpuci.jobs.job import Job
from gpuci.jobs.selection import Selection
from gpuci.suites.frameworks import framework_of
from gpuci.suites.frameworks.base import JUNIT
from gpuci.suites.toolkits import StandInChoice
from gpuci.util.text import plural


@dataclass(frozen=True, kw_only=True, eq=False)
class SuiteJob(Job):
    kind = "run"

    suite: SuiteEntry
    # The suite's name with its matrix values. A variant's items share one set-up.
    variant: str
    item: str | None = None
    script: str
    arguments: Sequence[str]
    env: Mapping[str, str]
    level: int
    # Narrows the items that the target lists. It is None if other jobs need all of them.
    selection: Selection | None = None
    # None if the job has the target's own nvcc and hipcc.
    stand_in: StandInChoice | None = None
    # How many items a framework's tests may make.
    most_items: int = 1
    # The ids of jobs that failed last time, and whose tests are now divided in another way.
    supersedes: Sequence[str] = ()

    @property
    def junit(self) -> Sequence[str]:
        """The base's tests are not judged."""
        return [JUNIT] if self.suite.framework and not self.revision else self.suite.junit

    @property
    def needed_as(self) -> str:
        return self.suite.name

    @property
    def group(self) -> str | None:
        suite = self.suite
        is_plain = not (self.needs or self.container or suite.setup or suite.lists_on_target)
        return None if is_plain and not self.stand_in else self.variant

    @property
    def installs(self) -> bool:
        return bool(self.suite.setup) and not self.needs

    @property
    def needs_gpus_known(self) -> bool:
        return self.suite.gpus != 0 or bool(self.suite.archs)

    @property
    def is_compared(self) -> bool:
        return bool(self.suite.metrics) and not self.stand_in

    @property
    def lists_items(self) -> bool:
        return self.suite.lists_on_target and self.item is None

    @property
    def shard(self) -> tuple[int, int] | None:
        return self.selection.shard if self.selection else None

    def for_item(self, item: str) -> Self:
        return replace(self, name=f"{self.variant}:{item}", item=item)

    def for_items(self, items: Sequence[str]) -> list[Self]:
        """Leaves out the items that --shard and --failed do not choose."""
        number, shards = self.shard or (1, 1)
        failed = self.selection.failed if self.selection else None
        # Sorted, since machines may list in any order. The offset spreads out short lists.
        places = zip(sorted(items), itertools.count(zlib.crc32(self.variant.encode())))
        ours = {item for item, place in places if shard_of(place, shards) == number}
        jobs = [self.for_item(item) for item in items if item in ours]
        if failed is None:
            return jobs
        listed = {self.for_item(item).id for item in items}
        gone = [each for each in failed if self.is_item(each) and each not in listed]
        if gone and self.suite.framework:  # the tests that failed may now be in any item
            return [replace(job, supersedes=() if self.arguments else gone) for job in jobs]
        return [job for job in jobs if failed.keys() & {job.id, self.id}]

    def is_item(self, job_id: str) -> bool:
        """Whether the id is that of an item of this variant, on this target."""
        return job_id.startswith(f"run:{self.variant}:") and job_id.endswith(f"@{self.target.name}")

    def result_fields(self) -> Mapping[str, object]:
        fields = {"suite": self.suite.name, "item": self.item, "level": self.level}
        return {**fields, "supersedes": self.supersedes}

    def describe(self) -> Iterator[str]:
        suite = self.suite
        gpus = int(self.target.device == "gpu") if suite.gpus is None else suite.gpus
        shared = f", {self.slots} jobs to each" if gpus and self.slots > 1 else ""
        yield ("no GPU" if gpus == 0 else "1 GPU" if gpus == 1 else f"{gpus} GPUs") + shared
        if self.stand_in:
            yield "the stand-in toolkit"
        if suite.archs:
            yield f"only if the GPU is {' or '.join(suite.archs)}"
        if suite.items_from:
            yield "a job for each item that the target lists"
        elif suite.framework:
            yield f"{suite.framework}'s tests, in at most {plural(self.most_items, 'job')}"
        yield from (f"after {name} on {target}" for name, target in self.needs)


def shard_of(place: int, shards: int) -> int:
    return place % shards + 1


def script_of(suite: SuiteEntry, arguments: Sequence[str]) -> str:
    if framework := framework_of(suite):
        return framework.script()
    return with_arguments(suite) if arguments else suite.run


def with_arguments(suite: SuiteEntry) -> str:
    """The script with the arguments after --. They go at the end only of a single plain command."""
    script = suite.run.strip()
    if re.search(r"\$\{?[@*]", script):
        return suite.run
    words = shlex.shlex(script, posix=True, punctuation_chars=True)
    words.commenters, words.whitespace_split = "", True
    try:
        plain = not any(re.fullmatch(r"[|;&()]|\|.*|#.*", word) for word in words)
    except ValueError:
        plain = False
    if not plain or "\n" in script.replace("\\\n", ""):
        raise GpuciError(
            f'suite `{suite.name}` has no place for the arguments after --. Put "$@" in its '
            "`run` where they belong, or name only the suites that they are for."
        )
    return f'{script} "$@"'
