"""Runs the providers' own commands."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping, Sequence
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from gpuci.providers.leases.provider import Refused, Unclear
from gpuci.util.text import one_line
from gpuci.util.waiting import to_the_end


class Done(NamedTuple):
    code: int
    output: str
    errors: str = ""

    @property
    def said(self) -> str:
        """Its last words, which is where a command says what went wrong."""
        lines = [line.strip() for line in (self.errors.strip() or self.output).splitlines()]
        return one_line(" ".join([*filter(None, lines)][-4:])[-500:]) or f"exit {self.code}"


async def run_command(
    command: Sequence[str],
    timeout: float | None,
    *,
    env: Mapping[str, str] | None = None,
    given: str | None = None,
    install: str = "",
) -> Done:
    """`given` is its input, and `install` says how to get the program."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=DEVNULL if given is None else PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=env,
            start_new_session=True,  # or a second Ctrl-C would end a clean-up
        )
    except FileNotFoundError:
        raise Refused(f"there is no `{command[0]}` on this machine. {install}".strip()) from None
    try:
        async with asyncio.timeout(timeout):
            output, errors = await process.communicate(None if given is None else given.encode())
    except BaseException as error:
        await to_the_end(kill(process))
        if isinstance(error, TimeoutError):
            raise Unclear(f"`{command[0]}` did not finish in {timeout:g} s") from None
        raise
    return Done(await process.wait(), *(each.decode(errors="replace") for each in (output, errors)))


async def kill(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    # It waits for the pipes too, which a daemon that the command started may hold.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 2)
