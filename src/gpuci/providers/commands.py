"""Runs the providers' own commands."""

import asyncio
import contextlib
import os
import signal
from asyncio.subprocess import Process
from collections.abc import Mapping, Sequence, Set
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from gpuci import credentials
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.util.text import one_line
from gpuci.util.waiting import to_the_end


class CommandResult(NamedTuple):
    code: int
    output: str
    errors: str = ""

    @property
    def message(self) -> str:
        """The last lines of output, where a command says what went wrong."""
        lines = [line.strip() for line in (self.errors.strip() or self.output).splitlines()]
        return one_line(" ".join([*filter(None, lines)][-4:])[-500:]) or f"exit {self.code}"


async def run_command(
    command: Sequence[str],
    timeout: float | None,
    *,
    env: Mapping[str, str] | None = None,
    stdin: str | None = None,
    install: str = "",
) -> CommandResult:
    """`install` tells the user how to get the program, if it is missing."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=DEVNULL if stdin is None else PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=env,
            start_new_session=True,  # or a second Ctrl-C would end a clean-up
        )
    except FileNotFoundError:
        raise RequestRejected(
            f"there is no `{command[0]}` on this machine. {install}".strip()
        ) from None
    try:
        async with asyncio.timeout(timeout):
            output, errors = await process.communicate(None if stdin is None else stdin.encode())
    except BaseException as error:
        await to_the_end(kill(process))
        if isinstance(error, TimeoutError):
            raise OutcomeUnknown(f"`{command[0]}` did not finish in {timeout:g} s") from None
        raise
    code = await process.wait()
    return CommandResult(code, output.decode(errors="replace"), errors.decode(errors="replace"))


async def start_piped(command: Sequence[str], hidden: Set[str], line_bytes: int) -> Process:
    """Starts a command that leads to jobs, without gpuci's credentials or `hidden` variables."""
    hidden = hidden | credentials.OF_GPUCI
    return await asyncio.create_subprocess_exec(
        *command,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env={name: value for name, value in os.environ.items() if name not in hidden},
        limit=line_bytes,
        start_new_session=True,  # or the terminal's Ctrl-C would kill it before it has cleaned up
    )


async def kill(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    # wait() also waits for the pipes, which a daemon that the command started may hold open.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 2)
