"""What a `run` request can ask of the worker."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import List

from gpuci import limits
from gpuci.worker.wire import Message

Command = List[str]


@dataclass(frozen=True)
class CacheSpec:
    """What, beside its commands and the files that they name, decides a step's result."""

    key: str
    tools: Sequence[str]
    # A pattern for the names of environment variables.
    env: str
    listings: Sequence[str]
    # The folders where it looks for files.
    search: Sequence[str]
    outputs: Sequence[str]
    # Its own folder, whose name means nothing.
    folder: str
    limit: int
    # The compiler's own folders of headers.
    system: Sequence[str] = ()
    # The source as the preprocessor left it, if the commands keep that.
    preprocessed: str | None = None


@dataclass(frozen=True)
class GpuNeed:
    count: int
    # How long it waits while only others hold the GPUs.
    wait: float
    slots: int = 1
    # How long it is expected to take.
    seconds: float | None = None
    only: Sequence[str] = ()
    # After a failure, its GPUs get no other step until `Remote.gpus` names this one.
    examine: bool = False


@dataclass(frozen=True, kw_only=True)
class ContainerSpec:
    program: str
    kind: str
    rootless: bool
    image: str
    # The project's folder, and the folders that have the same path inside.
    root: str
    shared: Sequence[str]
    mounts: Sequence[str]
    options: Sequence[str]
    shm_size: int | None
    devices_file: str | None
    # For a step that holds none of its own.
    gpus: Sequence[Message] = ()
    # The image to save it as, if the step succeeds.
    keep_as: str | None = None

    @property
    def is_fixed(self) -> bool:
        """Whether each file in it is either the image's, or at the same path on the target."""
        moved = (each for each in self.mounts if ":/" in each and len({*each.split(":")[:2]}) > 1)
        unseen = ("-v", "--volume", "--mount", "-e", "--env")
        adds_more = any(option.startswith(unseen) for option in self.options)
        return self.kind != "apptainer" and not any(moved) and not adds_more


@dataclass(frozen=True, kw_only=True)
class SuiteSpec:
    # Its own folder, the project's, and the one that its patterns start from.
    folder: str
    root: str
    cwd: str
    # Variables that it must not inherit.
    hidden: Sequence[str]
    silence: float
    exec: str
    exec_slots: int
    junit: Sequence[str] = ()
    metrics: Sequence[str] = ()
    artifacts: Sequence[str] = ()
    most_files: int = limits.RETURNED_FILES
    most_bytes: int = limits.RETURNED_BYTES
    # When to stop for a visitor, for how long, the shell to give them, and how they ask for it.
    hold: str | None = None
    idle: float
    shell: Command
    visit: Command


@dataclass(frozen=True)
class WatchSpec:
    """How to sort the files that a step uses: by its own side's folders, and the other's."""

    own: Sequence[str]
    others: Sequence[str]
    # It hashes what it reads that has one of these names.
    names: Sequence[str] = ()
    # It finds the sources of the programs that it reads, if they were built after this time.
    since: float | None = None


@dataclass(frozen=True)
class Step:
    """Commands that run in turn until one fails."""

    commands: Sequence[Command]
    cwd: str
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    # Requests that must succeed first. If one does not, this is skipped.
    after: Sequence[int] = ()
    # Variables that must stay off every command line.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    gpus: GpuNeed | None = None
    # It runs nothing, and holds its GPUs until it is told to let go.
    reserves: bool = False
    # In place of `gpus`: a step that reserves them.
    within: int | None = None
    # Without GPUs, it waits for a place in this pool, which has one for each core.
    pool: str = "cores"
    pool_size: int | None = None
    # Locks that it must hold as well, and whether each is shared.
    locks: Mapping[str, bool] = field(default_factory=dict)
    container: ContainerSpec | None = None
    suite: SuiteSpec | None = None
    core_dumps: bool = False
    # Lets what it starts live until the run ends.
    leaves_helper: bool = False
    # A file to bring back afterwards.
    collect: str | None = None
    collect_limit: int = limits.REPORT_BYTES
    output_limit: int = limits.OUTPUT_BYTES
    cache: CacheSpec | None = None
    watch: WatchSpec | None = None
    # Names and globs. The first program found runs each command whose first word is empty.
    tool: Sequence[str] = ()
    # A program that its commands must find first on the PATH.
    on_path: str | None = None

    def fields(self) -> Message:
        names = ("gpus", "container", "suite", "cache", "watch")
        parts = {name: getattr(self, name) for name in names}
        nested = {name: part and vars(part) for name, part in parts.items()}
        return vars(self) | nested
