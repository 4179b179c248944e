"""The one pipe to a target's worker. Whatever comes back is untrusted."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
import time
import zlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from gpuci import shipped
from gpuci.errors import TargetError
from gpuci.providers.base import Transport
from gpuci.text import one_line
from gpuci.worker.wire import HELLO, Message, encode

# The worker ends its work after this long without a word from us.
SILENCE_SECONDS = 30.0
_HELLO_SECONDS = 45
_CLEAN_UP_SECONDS = 5
_LINE_BYTES = 2 << 20
_KEPT_ERROR_BYTES = 8 << 10
# What a run's code has no business seeing, should the target be this machine.
_CREDENTIALS = frozenset(
    {
        "RUNPOD_API_KEY",
        "LAMBDA_API_KEY",
        "VASTAI_API_KEY",
        "FLUIDSTACK_API_KEY",
        "GITHUB_TOKEN",
        "GH_TOKEN",
    }
)

EventHandler = Callable[[Message], None]


class Connection:
    def __init__(self, process: asyncio.subprocess.Process, transport: Transport) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._transport = process, transport
        self._requests, self._replies = process.stdin, process.stdout
        self._ids = itertools.count()
        self._pending: dict[int, tuple[asyncio.Future[Any], EventHandler | None]] = {}
        self._errors = b""
        self._error_reader = asyncio.create_task(self._read_errors())
        self._tasks: list[asyncio.Task[None]] = []
        self._last_heard = time.monotonic()
        self._failure: str | None = None
        self.hello: Any = None

    async def request(self, op: str, on_event: EventHandler | None = None, **fields: object) -> Any:
        if self._failure:
            raise TargetError(self._failure)
        number = next(self._ids)
        reply = asyncio.get_running_loop().create_future()
        self._pending[number] = (reply, on_event)
        self._requests.write(encode({"id": number, "op": op, **fields}))
        try:
            message = await reply
        finally:
            del self._pending[number]
        if "error" in message:
            raise TargetError(str(message["error"]))
        return message.get("result")

    async def start(self, silence: float) -> None:
        self._requests.write(shipped.worker_line(silence))
        try:
            async with asyncio.timeout(_HELLO_SECONDS):
                await self._replies.readuntil(HELLO)
                self.hello = json.loads(await self._replies.readline())
        except TimeoutError:
            message = (
                f"there was no answer in {_HELLO_SECONDS} s. "
                "Check that logging in asks no questions."
            )
            raise TargetError(message) from None
        except asyncio.IncompleteReadError:
            raise TargetError(await self._explain_end("could not start on the target")) from None
        except (asyncio.LimitOverrunError, ValueError):
            message = (
                "the login printed too much. "
                "Keep its start-up files quiet when there is no terminal."
            )
            raise TargetError(message) from None
        self._last_heard = time.monotonic()
        self._tasks = [
            asyncio.create_task(work) for work in (self._read_replies(), self._beat(silence))
        ]

    async def _read_replies(self) -> None:
        try:
            while (line := await self._replies.readline()).endswith(b"\n"):
                self._last_heard = time.monotonic()
                self._deliver(json.loads(line))
                await asyncio.sleep(0)  # a flood of output must not starve the heartbeat
        except (ValueError, KeyError, TypeError, RecursionError, zlib.error) as error:
            self._fail(f"the target sent something unreadable ({one_line(str(error), 100)})")
        except OSError as error:
            self._fail(f"could not keep the output: {error}")
        else:
            self._fail(await self._explain_end("the connection was lost"))

    def _deliver(self, message: Message) -> None:
        reply, on_event = self._pending.get(message["id"], (None, None))
        if reply is None or reply.done():
            return
        if "event" not in message:
            reply.set_result(message)
        elif on_event:
            on_event(message)

    async def _beat(self, silence: float) -> None:
        # Twice the worker's patience, since it cannot answer while it copies a large file.
        while time.monotonic() - self._last_heard < 2 * silence and not self._failure:
            self._requests.write(encode({"id": -1, "op": "ping"}))
            await asyncio.sleep(silence / 6)
        self._fail(f"the connection was lost: the target said nothing for {2 * silence:g} s")

    async def _read_errors(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(_KEPT_ERROR_BYTES):
            self._errors = (self._errors + chunk)[-_KEPT_ERROR_BYTES:]

    async def _explain_end(self, what: str) -> str:
        await asyncio.wait([self._error_reader], timeout=2)
        errors = self._errors.decode(errors="replace").strip()
        known = None if self.hello else self._transport.explain(errors)
        return known or (f"{what}: {errors.splitlines()[-1]}" if errors else what)

    def _fail(self, reason: str) -> None:
        self._failure = self._failure or reason
        for reply, _ in self._pending.values():
            if not reply.done():
                reply.set_result({"error": self._failure})

    async def close(self) -> None:
        """Closing the pipe is the worker's signal to end all its work. It exits once it has."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._fail("the run has ended")
        if not self._requests.is_closing():
            self._requests.transport.abort()
        patience = _CLEAN_UP_SECONDS if self.hello else 0.1
        for ending in (signal.SIGTERM, signal.SIGKILL, None):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    while await self._replies.read(_LINE_BYTES):
                        pass
                    await self._process.wait()
                break
            if ending:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, ending)
            patience = 2
        self._error_reader.cancel()


@contextlib.asynccontextmanager
async def connect(
    transport: Transport, silence: float = SILENCE_SECONDS
) -> AsyncIterator[Connection]:
    process = await asyncio.create_subprocess_exec(
        *transport.python_command(shipped.BOOTSTRAP_ARGUMENTS),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if name not in _CREDENTIALS},
        limit=_LINE_BYTES,
        # Out of reach of the terminal's Ctrl-C, so that it lives to see the clean-up through.
        start_new_session=True,
    )
    connection = Connection(process, transport)
    try:
        await connection.start(silence)
        yield connection
    finally:
        await connection.close()
