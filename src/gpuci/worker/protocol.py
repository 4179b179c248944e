"""What a `run` request can ask of the worker. Both ends use these classes."""

from __future__ import annotations

from typing import TYPE_CHECKING, List, Mapping, Sequence, TypeVar

from .wire import Message

if TYPE_CHECKING or __package__ == "gpuci.worker":
    from dataclasses import dataclass, field
else:
    # On a target these classes are only read, and generating their methods would take 18 ms.
    def dataclass(**options):
        return lambda kind: kind

    field = dict

T = TypeVar("T")
Command = List[str]


@dataclass(frozen=True)
class CacheSpec:
    """What decides a step's result, apart from its commands and the files that they name."""

    key: str
    tools: Sequence[str]
    # A pattern for the names of environment variables.
    env: str
    # The files in which the commands list what they have read.
    listings: Sequence[str]
    # The folders that the commands search for files.
    search: Sequence[str]
    outputs: Sequence[str]
    # The step's own folder. Its name is not part of the key.
    folder: str
    limit: int
    # The compiler's own folders of headers.
    system: Sequence[str] = ()
    # The preprocessed source, if the commands keep it.
    preprocessed: str | None = None


@dataclass(frozen=True)
class GpuNeed:
    count: int
    # How long the step waits while only other processes hold the GPUs.
    wait: float
    slots: int = 1
    # How long the step is expected to take.
    seconds: float | None = None
    only: Sequence[str] = ()
    # If the step fails, its GPUs stay idle until `Remote.gpus` names the step as examined.
    examine: bool = False


@dataclass(frozen=True)
class ContainerSpec:
    program: str
    kind: str
    rootless: bool
    image: str
    # The project's folder.
    root: str
    # The folders that have the same path inside the container.
    shared: Sequence[str]
    mounts: Sequence[str]
    options: Sequence[str]
    shm_size: int | None
    devices_file: str | None
    # The GPUs to show to a step that holds none.
    gpus: Sequence[Message] = ()
    # If the step succeeds, the container is saved as this image.
    keep_as: str | None = None

    @property
    def is_fixed(self) -> bool:
        """Whether each file inside comes from the image, or has the same path on the target."""
        moved = (each for each in self.mounts if ":/" in each and len({*each.split(":")[:2]}) > 1)
        unseen = ("-v", "--volume", "--mount", "-e", "--env")
        adds_more = any(option.startswith(unseen) for option in self.options)
        return self.kind != "apptainer" and not any(moved) and not adds_more


@dataclass(frozen=True)
class SuiteSpec:
    # The step's own folder, the project's folder, and the folder that patterns start from.
    folder: str
    root: str
    cwd: str
    # Variables that the step must not inherit.
    hidden: Sequence[str]
    silence: float
    exec: str
    exec_slots: int
    # For --hold: the idle limit, the shell to open, and the command that runs debug_shell.py.
    idle: float
    shell: Command
    visit: Command
    # Whether to hold "before" or "after" the commands.
    hold: str | None = None
    junit: Sequence[str] = ()
    metrics: Sequence[str] = ()
    artifacts: Sequence[str] = ()
    # How much the step may send back. The client fills these in.
    most_files: int = 0
    most_bytes: int = 0


@dataclass(frozen=True)
class WatchSpec:
    """Sorts the files that a step uses by folder: its own revision's, or the other revision's."""

    own: Sequence[str]
    others: Sequence[str]
    # Files with these names are hashed if the step reads them.
    names: Sequence[str] = ()
    # Programs that were built after this time are searched for the names of their sources.
    since: float | None = None


@dataclass(frozen=True)
class Step:
    """Commands that run in turn until one fails."""

    commands: Sequence[Command]
    cwd: str
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    # Requests that must succeed first. If one fails, this step is skipped.
    after: Sequence[int] = ()
    # Variables that must stay off every command line.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    gpus: GpuNeed | None = None
    # The step runs nothing, and holds its GPUs until `Remote.end_hold`.
    reserves: bool = False
    # In place of `gpus`: the id of a step that reserves them.
    within: int | None = None
    # A step without GPUs waits for a place in this pool. By default a pool has one for each core.
    pool: str = "cores"
    pool_size: int | None = None
    # More locks that the step must hold, and whether each is shared.
    locks: Mapping[str, bool] = field(default_factory=dict)
    container: ContainerSpec | None = None
    suite: SuiteSpec | None = None
    core_dumps: bool = False
    # Processes that the step starts may live until the run ends.
    leaves_helper: bool = False
    # A file to bring back afterwards.
    collect: str | None = None
    # In bytes. The client replaces 0 with its own limit.
    collect_limit: int = 0
    output_limit: int = 0
    cache: CacheSpec | None = None
    watch: WatchSpec | None = None
    # Names and globs. The first program found runs each command whose first word is empty.
    tool: Sequence[str] = ()
    # A program that the commands must find first on the PATH.
    on_path: str | None = None

    def fields(self) -> Message:
        parts = {name: vars(part) for name in _PARTS if (part := getattr(self, name))}
        return {**vars(self), **parts}


class Request(Step):
    """A step as the worker receives it."""

    id: int


_PARTS: dict[str, type[object]] = {
    "gpus": GpuNeed,
    "container": ContainerSpec,
    "suite": SuiteSpec,
    "cache": CacheSpec,
    "watch": WatchSpec,
}


def decode(message: Message) -> Request:
    """The reverse of `Step.fields`."""
    parts = {name: _restore(kind, message[name]) for name, kind in _PARTS.items() if message[name]}
    return _restore(Request, {**message, **parts})


def _restore(kind: type[T], fields: Message) -> T:
    vars(instance := object.__new__(kind)).update(fields)
    return instance
