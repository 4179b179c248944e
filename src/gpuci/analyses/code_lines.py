"""Turns the addresses that the cpu target reports into lines of source."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gpuci.jobs.context import JobContext
from gpuci.machine.client import TOOL_ENV, TOOL_SECONDS, Transcript
from gpuci.toolchains.cpu.instrumentation import Frame, lines_command, parse_lines
from gpuci.worker.protocol import Step

_MOST_ADDRESSES = 50_000


class CodeLines:
    def __init__(self, known: dict[str, list[Frame]]) -> None:
        self._known = known

    @classmethod
    async def look_up(cls, ctx: JobContext, run: Step, stacks: Iterable[list[str]]) -> "CodeLines":
        addresses = list({address for stack in stacks for address in stack})[:_MOST_ADDRESSES]
        if not addresses:
            return cls({})
        command = lines_command(run.commands[0][0], addresses)
        step = replace(run, commands=[command], env=TOOL_ENV, timeout=TOOL_SECONDS, collect=None)
        transcript = Transcript()
        if not (await ctx.machine.remote.run(step, transcript)).succeeded:
            ctx.note("lines are missing, since addr2line did not run. Install binutils")
        return cls(parse_lines(transcript.text))

    def frames(self, stack: Sequence[str]) -> list[Frame]:
        return [frame for address in stack for frame in self._known.get(address, ())]

    def users(self, stack: Sequence[str]) -> Frame | None:
        return next((frame for frame in self.frames(stack) if frame.is_users), None)
