"""Finds a target's compilers, and learns what the build cache must know about them."""

import asyncio
import re
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import partial

from gpuci.errors import TargetError
from gpuci.jobs.job import CompiledJob, KernelTest
from gpuci.machine.client import Facts, Remote, Reply
from gpuci.machine.containers import Containers
from gpuci.providers.transport import Transport
from gpuci.toolchains import hipcc, nvcc
from gpuci.toolchains.base import CompilerKind, configured_path
from gpuci.toolchains.cpu import toolchain
from gpuci.toolchains.probe import LINKER_VERSION, CompilerProbe, parse_probe
from gpuci.util.tasks import Shared, gather
from gpuci.util.text import one_line
from gpuci.worker.protocol import ContainerSpec

_FAMILIES: dict[str, CompilerKind] = {"cuda": nvcc, "hip": hipcc, "cpu": toolchain}
_LOGIN_SECONDS = 10


@dataclass(frozen=True)
class Compiler:
    family: CompilerKind
    program: str
    name: str
    # None if it would not tell, and then nothing that it builds is cached.
    survey: CompilerProbe | None
    container: ContainerSpec | None


class Compilers:
    def __init__(
        self,
        remote: Remote,
        transport: Transport,
        facts: Reply[Facts],
        containers: Containers,
        shared: Shared,
    ) -> None:
        self._remote, self._transport, self._facts = remote, transport, facts
        self._containers, self._shared = containers, shared

    def for_job(self, job: CompiledJob) -> "asyncio.Future[Compiler]":
        """Jobs whose flags choose the same programs share one search."""
        on_cpu = isinstance(job, KernelTest) and job.target.device == "cpu"
        family = _FAMILIES["cpu" if on_cpu else job.language]
        arguments = family.probe_arguments(job.flags)
        key = (family.KEY, job.container, *arguments[-1])
        return self._shared.start(key, lambda: self._search(job, family, arguments))

    def result_for(self, job: CompiledJob) -> Awaitable[Compiler]:
        return asyncio.shield(self.for_job(job))

    async def _search(
        self, job: CompiledJob, family: CompilerKind, arguments: list[list[str]]
    ) -> Compiler:
        container = await self._containers.prepare(job.container)
        attempt = partial(self._try, family, arguments, container)
        where = f"in {job.container.image}" if job.container else "on this target"
        if path := configured_path(family, job.target):
            if found := await attempt([path]):
                return found
            raise TargetError(f"`{family.KEY}: {path}` is not a program {where}. Correct the path.")
        if found := await attempt(family.PLACES):
            return found
        later = [f"{folder}/{family.KEY}" for folder in await self._login_path(container)]
        later += [*family.LAST_PLACES, *self._transport.bundled(family.KEY)]
        if found := await attempt(later):
            return found
        raise TargetError(f"{where}, {family.MISSING}" if container else family.MISSING)

    async def _try(
        self,
        family: CompilerKind,
        arguments: list[list[str]],
        container: ContainerSpec | None,
        places: Sequence[str],
    ) -> Compiler | None:
        questions = [["", "--version"]], [LINKER_VERSION, *(["", *each] for each in arguments)]
        (ending, version), (_, surveyed) = await gather(
            self._remote.ask(places, *commands, env=family.ENV, container=container)
            for commands in questions
        )
        if ending.outcome == "not_found":
            return None
        if not ending.tool:
            raise TargetError(ending.reason or f"looking for {family.KEY} did not finish")
        name = family.describe(version) if ending.succeeded else None
        if not name:
            raise TargetError(
                f"{ending.tool} does not work ({one_line(version or ending.reason)}). "
                f"Set `{family.KEY}` to one that does."
            )
        said = version + surveyed.replace((await self._facts).folder, "")
        return Compiler(family, ending.tool, name, parse_probe(ending.tool, said), container)

    async def _login_path(self, container: ContainerSpec | None) -> list[str]:
        shells, command = ["$SHELL", "/bin/sh"], ["", "-l", "-c", "env"]
        _, env = await self._remote.ask(
            shells, command, timeout=_LOGIN_SECONDS, container=container
        )
        paths = re.findall(r"^PATH=(.*)", env, re.MULTILINE)
        return [folder for path in paths for folder in path.split(":") if folder.startswith("/")]
