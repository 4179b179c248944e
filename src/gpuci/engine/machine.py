"""A target that is ready for jobs: connected, probed, and holding the files."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from gpuci import providers, shipped
from gpuci.config.load import Project
from gpuci.config.targets import Target
from gpuci.engine.connection import connect
from gpuci.engine.probe import probe
from gpuci.engine.remote import TOOL_ENV, Remote, Step
from gpuci.engine.tasks import task_group
from gpuci.engine.upload import files_needed, upload
from gpuci.errors import TargetError
from gpuci.plan.jobs import Job
from gpuci.plan.layout import working_folder
from gpuci.results.model import TargetResult
from gpuci.text import one_line
from gpuci.toolchains.base import Support, Toolchain, first_error
from gpuci.toolchains.flags import values


@dataclass
class Machine:
    remote: Remote
    toolchain: Toolchain
    gpus: list[str]
    info: TargetResult
    project: Project
    support: Support
    # The project's folder as the target sees it.
    root: str
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)
    _support_builds: dict[tuple[str, ...], asyncio.Task[str]] = field(default_factory=dict)

    def new_path(self, kind: str) -> str:
        return f"{self.remote.facts.folder}/{kind}{next(self._numbers)}"

    def support_objects(self, sources: Sequence[str], job: Job) -> list[asyncio.Task[str]]:
        """Starts building gpuci's own sources, once for all the jobs that need the same."""
        commands = [tuple(self.toolchain.compile_support(source, job.flags)) for source in sources]
        for command in commands:
            if command not in self._support_builds:
                self._support_builds[command] = asyncio.create_task(
                    self._build_support(command, job.build_timeout)
                )
        return [self._support_builds[command] for command in commands]

    async def close(self) -> None:
        for build in self._support_builds.values():
            build.cancel()
        await asyncio.gather(*self._support_builds.values(), return_exceptions=True)

    async def _build_support(self, command: Sequence[str], timeout: float) -> str:
        path, printed = self.new_path("support") + ".o", bytearray()
        env = TOOL_ENV | {"TMPDIR": self.remote.facts.folder}
        step = Step([[*command, "-o", path]], self.root, timeout, env, output_limit=1 << 20)
        ending, _ = await self.remote.run(step, printed.extend)
        if not ending.succeeded:
            output = printed.decode(errors="replace")
            cause = one_line(first_error(output) or output or ending.reason or ending.outcome)
            raise TargetError(
                f"{self.info.compiler} could not build gpuci's harness: {cause}. "
                "Check that it, and a g++ that it supports, are fully installed."
            )
        return path


@asynccontextmanager
async def open_machine(
    project: Project, target: Target, jobs: Sequence[Job], info: TargetResult
) -> AsyncIterator[Machine]:
    async with providers.acquire(target) as transport:
        needed = (
            [] if transport.shares_files else await asyncio.to_thread(files_needed, project, jobs)
        )
        async with connect(transport) as connection:
            remote = Remote(connection)
            support = Support(f"{remote.facts.folder}/gpuci", remote.facts.python)
            root = str(project.folder)
            if not transport.shares_files:
                searched = [
                    path for job in jobs for path in values(job.flags, "-I", "-isystem", "-L")
                ]
                inner = working_folder(project.folder, needed + searched)
                root = f"{remote.facts.folder}/tree/{inner}"
            files = {support.path(name): path for name, path in shipped.support_files().items()}
            files |= {f"{root}/{name}": project.folder / name for name in needed}
            async with task_group() as group:
                probing = group.create_task(probe(remote, target, support, info))
                group.create_task(upload(remote, files, [root]))
            machine = Machine(remote, *probing.result(), info, project, support, root)
            try:
                yield machine
            finally:
                await machine.close()
