"""A long-lived shell, here or over SSH, that runs a last command when it loses its client."""

import asyncio
import contextlib
import shlex
from collections.abc import Sequence, Set

from gpuci.config.targets import SshTarget
from gpuci.errors import TargetError
from gpuci.providers import ssh
from gpuci.providers.commands import CommandResult, kill, start_piped
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.util.text import to_bytes
from gpuci.util.waiting import to_the_end

_SILENCE_SECONDS = 90
_LOGIN_SECONDS = 45
_OUTPUT_BYTES = 32 << 20
_END = b"\ngpuci-command-ended "
# Commands end in a NUL, and an empty one is a heartbeat.
_LOOP = f"""
trap 'eval "$at_exit" >/dev/null 2>&1' EXIT
trap exit HUP TERM PIPE
while IFS= read -r -d '' -t {_SILENCE_SECONDS} line; do
  [ -n "$line" ] || continue
  eval "$line" </dev/null 2>&1
  printf '\\n{_END[1:].decode()}%s\\n' $?
done
"""


def bash(script: str, arguments: Sequence[str] = (), *, reads_profile: bool) -> list[str]:
    return ["bash", "-lc" if reads_profile else "-c", script, "gpuci", *arguments]


def on_cluster(login: ssh.Ssh | None, script: str, arguments: Sequence[str] = ()) -> list[str]:
    """Clusters add Slurm to the PATH in the profile, which a command over SSH would not read."""
    command = bash(script, arguments, reads_profile=bool(login))
    return [*login.command, f"exec {shlex.join(command)}"] if login else command


class Shell:
    def __init__(self, login: SshTarget | None, first: str, timeout: float) -> None:
        """`first` is a script that runs each time the shell starts."""
        self._login, self._first, self._timeout = login, first, timeout
        self.ssh: ssh.Ssh | None = None
        self.hidden: Set[str] = frozenset()
        self._process: asyncio.subprocess.Process | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._current: asyncio.Task[CommandResult] | None = None
        self._errors = b""

    async def run(self, *command: str) -> CommandResult:
        return await self._evaluate(shlex.join(command))

    async def at_exit(self, *command: str) -> None:
        script = f"at_exit={shlex.quote(shlex.join(command))}"
        await self._evaluate(script)
        self._first += f"\n{script}"

    async def close(self) -> None:
        if self._current:
            self._current.cancel()
        await self._end()

    async def _evaluate(self, script: str) -> CommandResult:
        """One script at a time. A slow one is left running: ending the shell would end the job."""
        timeout = self._timeout + (0 if self._process else _LOGIN_SECONDS)
        try:
            async with asyncio.timeout(timeout):
                while self._current and not self._current.done():
                    await asyncio.wait([self._current])
                self._current = asyncio.create_task(self._start_and_exchange(script))
                return await asyncio.shield(self._current)
        except TimeoutError:
            raise OutcomeUnknown(f"the cluster did not answer in {timeout:g} s") from None

    async def _start_and_exchange(self, script: str) -> CommandResult:
        try:
            if not self._process:
                await self._start()
            return await self._exchange(script)
        except TargetError:
            await to_the_end(self._end())  # so the next call starts another
            raise

    async def _end(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 5)
            if process.returncode is None:
                await kill(process)
        while self._tasks:
            self._tasks.pop().cancel()

    async def _start(self) -> None:
        if self._login:
            self.ssh = await ssh.reach(self._login)
        command = on_cluster(self.ssh, _LOOP)
        try:
            self._process = await start_piped(command, self.hidden, _OUTPUT_BYTES)
        except FileNotFoundError:
            raise RequestRejected("there is no `bash` on this machine. Install it.") from None
        self._errors = b""
        self._tasks = [*map(asyncio.create_task, (self._read_errors(), self._send_heartbeats()))]
        try:
            await self._exchange(self._first)  # this also skips what the login prints
        except OutcomeUnknown as error:
            errors = self._errors.decode(errors="replace")
            raise RequestRejected((self.ssh and self.ssh.explain(errors)) or str(error)) from None

    async def _exchange(self, script: str) -> CommandResult:
        process = self._process
        assert process and process.stdin and process.stdout
        process.stdin.write(to_bytes(script) + b"\0")
        try:
            output = await process.stdout.readuntil(_END)
            code = int(await process.stdout.readline())
        except (asyncio.IncompleteReadError, asyncio.LimitOverrunError, ValueError):
            await asyncio.wait(self._tasks[:1], timeout=2)
            message = CommandResult(255, self._errors.decode(errors="replace")).message
            raise OutcomeUnknown(f"the shell on the cluster ended ({message})") from None
        return CommandResult(code, output.removesuffix(_END).decode(errors="replace"))

    async def _read_errors(self) -> None:
        stream = self._process and self._process.stderr
        while stream and (chunk := await stream.read(4096)):
            self._errors = (self._errors + chunk)[-4096:]

    async def _send_heartbeats(self) -> None:
        while self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(b"\0")
            await asyncio.sleep(_SILENCE_SECONDS / 6)
