"""The one pipe to a target's worker. Whatever comes back is untrusted."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
import time
import zlib
from collections.abc import AsyncIterator, Callable, Set
from dataclasses import dataclass
from typing import Any

from gpuci import shipped
from gpuci.errors import MachineLost, TargetError
from gpuci.providers.commands import start_piped
from gpuci.providers.transport import Transport
from gpuci.util.text import one_line
from gpuci.util.waiting import to_the_end
from gpuci.worker.wire import HELLO, NOT_UNDONE, Message, encode

# The worker ends its work if it hears nothing from the client for this long.
SILENCE_SECONDS = 30.0
_HELLO_SECONDS = 45
# How long a worker may be silent while it cleans up. A worker that has failed gets less time.
_CLEAN_UP_SECONDS = 60
_FAILED_CLEAN_UP_SECONDS = 5.0
_LINE_BYTES = 2 << 20
_KEPT_ERROR_BYTES = 8 << 10

EventHandler = Callable[[Message], None]


@dataclass(frozen=True)
class Request:
    id: int
    reply: "asyncio.Future[Message]"
    on_event: EventHandler | None

    async def result(self) -> Any:
        # Several jobs may wait for one reply, and cancelling one must not cancel it for the rest.
        message = await asyncio.shield(self.reply)
        if "error" in message:
            raise TargetError(str(message["error"]))
        return message.get("result")


class Connection:
    def __init__(
        self, process: asyncio.subprocess.Process, transport: Transport, silence: float
    ) -> None:
        assert process.stdin and process.stdout
        self._process, self.transport, self._silence = process, transport, silence
        self._requests, self._replies = process.stdin, process.stdout
        self._ids = itertools.count()
        self._pending: dict[int, Request] = {}
        self._errors = b""
        self._greeted = False
        self._last_heard = time.monotonic()
        self._failure: str | None = None
        self._requests.write(shipped.worker_line(silence))
        self._error_reader = asyncio.create_task(self._read_errors())
        self._tasks = [asyncio.create_task(self._listen())]

    def send(self, op: str, on_event: EventHandler | None = None, **fields: object) -> Request:
        """Sends at once, even before the worker has started or has answered earlier requests."""
        request = Request(next(self._ids), asyncio.get_running_loop().create_future(), on_event)
        if self._failure:
            request.reply.set_result({"error": self._failure})
        else:
            self._pending[request.id] = request
            self._write({"id": request.id, "op": op, **fields})
        return request

    async def check(self) -> None:
        """Raises MachineLost if the worker started, and has since stopped answering."""
        with contextlib.suppress(TargetError):
            await self.send("ping").result()
        if self._failure and self._greeted:
            raise MachineLost(self._failure)

    def _write(self, message: Message) -> None:
        if not self._requests.is_closing():
            self._requests.write(encode(message))

    async def _listen(self) -> None:
        try:
            async with asyncio.timeout(_HELLO_SECONDS):
                await self._replies.readuntil(HELLO)
        except TimeoutError:
            fix = "Check that logging in asks no questions."
            self._fail(f"there was no answer in {_HELLO_SECONDS} s. {fix}")
        except asyncio.IncompleteReadError:
            self._fail(await self._explain_end("could not start on the target"))
        except asyncio.LimitOverrunError:
            fix = "Keep its start-up files quiet when there is no terminal."
            self._fail(f"the login printed too much. {fix}")
        else:
            self._greeted, self._last_heard = True, time.monotonic()
            self._tasks.append(asyncio.create_task(self._send_heartbeats(self._silence)))
            await self._read_replies()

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
        request = self._pending.get(message["id"])
        if request and "event" not in message:
            self._pending.pop(request.id).reply.set_result(message)
        elif request and request.on_event:
            request.on_event(message)

    async def _send_heartbeats(self, silence: float) -> None:
        # Twice the worker's own limit, so that the worker has ended its work by then.
        while time.monotonic() - self._last_heard < 2 * silence and not self._failure:
            self._write({"id": -1, "op": "ping"})
            await asyncio.sleep(silence / 6)
        self._fail(f"the connection was lost: the target said nothing for {2 * silence:g} s")

    async def _read_errors(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(_KEPT_ERROR_BYTES):
            self._last_heard = time.monotonic()  # a busy worker sends empty lines
            self._errors = (self._errors + chunk).replace(b"\n\n", b"\n")[-_KEPT_ERROR_BYTES:]

    async def _explain_end(self, what: str) -> str:
        await asyncio.wait([self._error_reader], timeout=2)
        errors = self._errors.decode(errors="replace").strip()
        known = None if self._greeted else self.transport.explain(errors)
        return known or (f"{what}: {errors.splitlines()[-1]}" if errors else what)

    def _fail(self, reason: str) -> None:
        self._failure = self._failure or reason
        while self._pending:
            self._pending.popitem()[1].reply.set_result({"error": self._failure})

    async def close(self) -> None:
        """Closes the pipe, which tells the worker to end all its work and exit."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        timeout = _FAILED_CLEAN_UP_SECONDS if self._failure else _CLEAN_UP_SECONDS
        timeout = timeout if self._greeted else 0.1
        self._fail("the run has ended")
        if not self._requests.is_closing():
            self._requests.transport.abort()
        exiting = asyncio.create_task(self._until_exit())
        self._last_heard = time.monotonic()
        while not exiting.done() and (left := self._last_heard + timeout - time.monotonic()) > 0:
            await asyncio.wait([exiting], timeout=left)
        for ending in (signal.SIGTERM, signal.SIGKILL):
            if not exiting.done():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, ending)
                await asyncio.wait([exiting], timeout=2)
        await asyncio.wait([self._error_reader], timeout=0.05)
        for task in (exiting, self._error_reader):
            task.cancel()

    async def _until_exit(self) -> None:
        while await self._replies.read(_LINE_BYTES):
            pass
        await self._process.wait()

    def not_undone(self) -> list[str]:
        """The commands that failed when the worker cleaned up."""
        lines = self._errors.decode(errors="replace").splitlines()
        return [line.removeprefix(NOT_UNDONE) for line in lines if line.startswith(NOT_UNDONE)]


@contextlib.asynccontextmanager
async def connect(
    transport: Transport,
    silence: float = SILENCE_SECONDS,
    hidden: Set[str] = frozenset(),
    warn: Callable[[str], None] = lambda text: None,
) -> AsyncIterator[Connection]:
    command = transport.python_command(shipped.BOOTSTRAP_ARGUMENTS)
    process = await start_piped(command, hidden, _LINE_BYTES)
    connection = Connection(process, transport, silence)
    try:
        yield connection
    finally:
        await to_the_end(connection.close())
        for failure in connection.not_undone():
            warn(f"while cleaning up, {failure}. Run it on the target")
