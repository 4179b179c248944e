"""Finds a target's compilers, and learns what the build cache must know about them."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.config.targets import Target
from gpuci.engine.remote import Facts, Remote, Reply
from gpuci.engine.tasks import gather
from gpuci.errors import TargetError
from gpuci.plan.jobs import Job, RunJob
from gpuci.providers.base import Transport
from gpuci.text import one_line
from gpuci.toolchains import cpu, hipcc, nvcc
from gpuci.toolchains.base import Family, configured_path
from gpuci.toolchains.survey import LINKER_VERSION, Survey, parse_survey

_FAMILIES: dict[str, Family] = {"cuda": nvcc, "hip": hipcc, "cpu": cpu}
_LOGIN_SECONDS = 10


@dataclass(frozen=True)
class Compiler:
    family: Family
    program: str
    name: str
    # None if it would not tell, and then nothing that it builds is cached.
    survey: Survey | None


class Compilers:
    def __init__(
        self, remote: Remote, target: Target, transport: Transport, facts: Reply[Facts]
    ) -> None:
        self._remote, self._target, self._transport, self._facts = remote, target, transport, facts
        self.searches: dict[tuple[str, ...], asyncio.Task[Compiler]] = {}

    def for_job(self, job: Job) -> asyncio.Task[Compiler]:
        """Jobs whose flags choose the same programs share one search."""
        on_cpu = isinstance(job, RunJob) and job.target.device == "cpu"
        family = _FAMILIES["cpu" if on_cpu else job.language]
        arguments = family.survey_arguments(job.flags)
        key = (family.KEY, *arguments[-1])
        if key not in self.searches:
            self.searches[key] = asyncio.create_task(self._search(family, arguments))
        return self.searches[key]

    async def _search(self, family: Family, arguments: list[list[str]]) -> Compiler:
        if path := configured_path(family, self._target):
            if found := await self._try(family, arguments, [path]):
                return found
            raise TargetError(
                f"`{family.KEY}: {path}` is not a program on this target. Correct the path."
            )
        if found := await self._try(family, arguments, family.PLACES):
            return found
        later = [f"{folder}/{family.KEY}" for folder in await self._login_path()]
        later += [*family.LAST_PLACES, *self._transport.bundled(family.KEY)]
        if found := await self._try(family, arguments, later):
            return found
        raise TargetError(family.MISSING)

    async def _try(
        self, family: Family, arguments: list[list[str]], places: Sequence[str]
    ) -> Compiler | None:
        questions = [["", "--version"]], [LINKER_VERSION, *(["", *each] for each in arguments)]
        (ending, version), (_, surveyed) = await gather(
            self._remote.ask(places, *commands, env=family.ENV) for commands in questions
        )
        if ending.outcome == "not_found":
            return None
        name = family.describe(version) if ending.succeeded else None
        if not name:
            raise TargetError(
                f"{ending.tool} does not work ({one_line(version or ending.reason)}). "
                f"Set `{family.KEY}` to one that does."
            )
        said = version + surveyed.replace((await self._facts).folder, "")
        return Compiler(family, ending.tool, name, parse_survey(ending.tool, said))

    async def _login_path(self) -> list[str]:
        shells, command = ["$SHELL", "/bin/sh"], ["", "-l", "-c", "env"]
        _, env = await self._remote.ask(shells, command, timeout=_LOGIN_SECONDS)
        paths = re.findall(r"^PATH=(.*)", env, re.MULTILINE)
        return [folder for path in paths for folder in path.split(":") if folder.startswith("/")]
