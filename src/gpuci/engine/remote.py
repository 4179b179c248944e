"""The worker's operations, as typed calls whose replies are checked."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from gpuci import limits
from gpuci.engine.connection import Connection
from gpuci.errors import TargetError
from gpuci.toolchains.base import Command
from gpuci.worker.wire import CHUNK_BYTES, Message, pack, unpack

T = TypeVar("T")

_TOOL_SECONDS = 30
_TOOL_OUTPUT_BYTES = 1 << 20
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
        "exited", "timeout", "too_much_output", "not_started", "gpu_busy", "terminated"
    ]
    # Negative for a signal.
    code: int
    seconds: FiniteFloat
    reason: str = ""
    gpu: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.outcome == "exited" and self.code == 0


@dataclass(frozen=True)
class Step:
    """Commands that run in turn until one fails."""

    commands: Sequence[Command]
    cwd: str
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    # With any UUIDs here, it waits for one of those GPUs and has it to itself.
    gpus: Sequence[str] = ()
    gpu_wait: float = 0
    # A file to bring back afterwards.
    collect: str | None = None
    output_limit: int = limits.OUTPUT_BYTES


_adapter: Callable[[Any], TypeAdapter[Any]] = functools.cache(TypeAdapter)


def checked(kind: type[T], reply: object) -> T:
    try:
        value: T = _adapter(kind).validate_python(reply)
        return value
    except ValidationError:
        raise TargetError("the target sent a reply that makes no sense") from None


class Remote:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.facts = checked(Facts, connection.hello)

    async def run(
        self,
        step: Step,
        on_output: Callable[[bytes], object] = lambda chunk: None,
        on_wait: Callable[[bool], object] = lambda waiting: None,
    ) -> tuple[Ending, bytes]:
        """Returns how it ended, and the collected file."""
        collected = bytearray()
        output_bytes = 0

        def on_event(message: Message) -> None:
            nonlocal output_bytes
            if message["event"] == "output":
                chunk = unpack(message["data"])
                output_bytes += len(chunk)
                on_output(chunk)
            elif message["event"] == "file":
                collected.extend(unpack(message["data"]))
            else:
                on_wait(message["event"] == "waiting")
            if (
                max(output_bytes - step.output_limit, len(collected) - limits.REPORT_BYTES)
                > CHUNK_BYTES
            ):
                raise ValueError("more than was asked for")

        reply = await self._connection.request(
            "run",
            on_event,
            commands=step.commands,
            cwd=step.cwd,
            timeout=step.timeout,
            env=step.env,
            gpus=[{"lock": uuid, "env": {"CUDA_VISIBLE_DEVICES": uuid}} for uuid in step.gpus],
            gpu_wait=step.gpu_wait,
            pool="gpu" if step.gpus else "cpu",
            pool_size=len(step.gpus) or self.facts.cores,
            output_limit=step.output_limit,
            collect=step.collect,
            collect_limit=limits.REPORT_BYTES,
        )
        return checked(Ending, reply), bytes(collected)

    async def ask(self, *command: str, timeout: float = _TOOL_SECONDS) -> tuple[Ending, str]:
        """Runs a tool for what it prints."""
        output = bytearray()
        step = Step(
            [list(command)], self.facts.folder, timeout, TOOL_ENV, output_limit=_TOOL_OUTPUT_BYTES
        )
        ending, _ = await self.run(step, output.extend)
        return ending, output.decode(errors="replace")

    async def find(self, patterns: Sequence[str], path: str | None = None) -> list[str]:
        """The programs that these globs and names stand for, in the order of the patterns."""
        return checked(
            list[str], await self._connection.request("find", patterns=patterns, path=path)
        )

    async def lacking(self, digests: Sequence[str]) -> set[str]:
        return checked(set[str], await self._connection.request("lacking", digests=digests))

    async def put(self, digest: str, chunk: bytes, last: bool) -> None:
        await self._connection.request("put", digest=digest, data=pack(chunk), last=last)

    async def place(self, folders: Sequence[str] = (), files: Sequence[Message] = ()) -> None:
        await self._connection.request("place", folders=folders, files=files)

    async def remove(self, folder: str) -> None:
        await self._connection.request("remove", folder=folder)
