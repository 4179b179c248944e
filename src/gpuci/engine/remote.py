"""The worker's operations, as typed calls whose replies are checked.

A call sends its request at once, and gives something to await. So requests can follow one another
without waiting for a round trip between them.
"""

import functools
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from gpuci import limits
from gpuci.devices.gpu import MASKS, Gpu
from gpuci.engine.connection import Connection, Request
from gpuci.errors import TargetError
from gpuci.toolchains.base import Command
from gpuci.worker.wire import CHUNK_BYTES, Message, pack, unpack

T = TypeVar("T")

TOOL_SECONDS = 30
_TOOL_OUTPUT_BYTES = 1 << 20
_TOOLS_AT_ONCE = 8
# Tools' messages are read by gpuci, so they must be in English and ASCII.
TOOL_ENV = {"LC_ALL": "C"}


class Facts(BaseModel):
    folder: str
    python: str
    python_version: str
    cores: Annotated[int, Field(ge=1)]
    env: dict[str, str]


class Ending(BaseModel):
    outcome: Literal[
        "exited",
        "timeout",
        "too_much_output",
        "not_found",
        "not_started",
        "gpu_busy",
        "terminated",
        "skipped",
    ]
    # Negative for a signal.
    code: int
    seconds: FiniteFloat
    reason: str = ""
    cached: bool = False
    gpu: str | None = None
    tool: str = ""

    @property
    def succeeded(self) -> bool:
        return self.outcome == "exited" and self.code == 0


class CacheSizes(BaseModel):
    build_bytes: int
    file_bytes: int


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


@dataclass(frozen=True)
class Step:
    """Commands that run in turn until one fails."""

    commands: Sequence[Command]
    cwd: str
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    # Requests that must succeed first. If one does not, this is skipped.
    after: Sequence[int] = ()
    # With any here, it waits for one of these GPUs and has it to itself.
    gpus: Sequence[Gpu] = ()
    gpu_wait: float = 0
    # How many the machine has, if it will take only some of them.
    gpu_count: int = 0
    # A file to bring back afterwards.
    collect: str | None = None
    output_limit: int = limits.OUTPUT_BYTES
    cache: CacheSpec | None = None
    # Names and globs. The first program found runs each command whose first word is empty.
    tool: Sequence[str] = ()
    # A program that its commands must find first on the PATH.
    on_path: str | None = None


class Listener:
    """Hears what a step does. This one keeps only the collected file."""

    def __init__(self) -> None:
        self.collected = bytearray()

    def started(self) -> None:
        pass

    def printed(self, chunk: bytes) -> None:
        pass

    def waiting(self, for_gpu: bool) -> None:
        pass


class Transcript(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._output = bytearray()

    def printed(self, chunk: bytes) -> None:
        self._output += chunk

    @property
    def text(self) -> str:
        return self._output.decode(errors="replace")


_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def checked(kind: type[T], reply: object) -> T:
    try:
        value: T = _adapter(kind).validate_python(reply)
        return value
    except ValidationError:
        raise TargetError("the target sent a reply that makes no sense") from None


@dataclass(frozen=True)
class Reply(Generic[T]):
    _request: Request
    _kind: type[T]

    @property
    def id(self) -> int:
        return self._request.id

    def __await__(self) -> Generator[Any, None, T]:
        return checked(self._kind, (yield from self._request.result().__await__()))


class Remote:
    def __init__(self, connection: Connection) -> None:
        self._send = connection.send

    def facts(self) -> Reply[Facts]:
        return Reply(self._send("facts", variables=MASKS), Facts)

    def run(self, step: Step, listener: Listener) -> Reply[Ending]:
        output_bytes = 0

        def on_event(message: Message) -> None:
            nonlocal output_bytes
            match message["event"]:
                case "started":
                    listener.started()
                case "output":
                    chunk = unpack(message["data"])
                    output_bytes += len(chunk)
                    listener.printed(chunk)
                case "file":
                    listener.collected.extend(unpack(message["data"]))
                case event:
                    listener.waiting(event == "waiting")
            too_much = (
                output_bytes - step.output_limit,
                len(listener.collected) - limits.REPORT_BYTES,
            )
            if max(too_much) > CHUNK_BYTES:
                raise ValueError("more than was asked for")

        pool, size = ("tools", _TOOLS_AT_ONCE) if step.tool else ("cores", None)
        fields = vars(step) | {
            "gpus": [{"lock": gpu.uuid, "env": gpu.mask} for gpu in step.gpus],
            "cache": step.cache and vars(step.cache),
            "pool": "gpus" if step.gpus else pool,
            "pool_size": step.gpu_count or len(step.gpus) or size,
            "collect_limit": limits.REPORT_BYTES,
        }
        return Reply(self._send("run", on_event, **fields), Ending)

    async def ask(
        self,
        tool: Sequence[str],
        *commands: Command,
        env: Mapping[str, str] = {},
        timeout: float = TOOL_SECONDS,
    ) -> tuple[Ending, str]:
        """Finds a tool, and runs it for what it prints."""
        transcript = Transcript()
        step = Step(
            commands, ".", timeout, {**TOOL_ENV, **env}, output_limit=_TOOL_OUTPUT_BYTES, tool=tool
        )
        return await self.run(step, transcript), transcript.text

    def lacking(self, digests: Sequence[str]) -> Reply[set[str]]:
        return Reply(self._send("lacking", digests=digests), set[str])

    def put(self, digest: str, chunk: bytes, last: bool) -> Reply[None]:
        return Reply(self._send("put", digest=digest, data=pack(chunk), last=last), NoneType)

    def place(self, folders: Sequence[str] = (), files: Sequence[Message] = ()) -> Reply[None]:
        return Reply(self._send("place", folders=folders, files=files), NoneType)

    def remove(self, folder: str) -> Reply[None]:
        return Reply(self._send("remove", folder=folder), NoneType)

    def cache(self, clear: bool) -> Reply[CacheSizes]:
        return Reply(self._send("cache", clear=clear), CacheSizes)
