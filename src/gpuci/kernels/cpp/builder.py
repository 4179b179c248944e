"""Compiles and links one file for one architecture, through the cache."""

import asyncio
import hashlib
import itertools
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from gpuci.errors import TargetError
from gpuci.jobs.context import Done, Queued, Workspace
from gpuci.jobs.job import KernelBuild, KernelTest
from gpuci.jobs.verdict import JobEnded, judge_build
from gpuci.kernels.cpp.launches.registration import KernelAddress, registration_source
from gpuci.kernels.cpp.resources import measure_kernels, printed
from gpuci.machine.client import TOOL_ENV, Transcript, checked
from gpuci.machine.compilers import Compiler
from gpuci.results.model import PAST_DEADLINE, Status
from gpuci.target_tools.list_kernels import Kernel
from gpuci.toolchains.base import Action, Mode, as_argument, first_error
from gpuci.toolchains.cpu.toolchain import Cpu
from gpuci.toolchains.diagnostics import parse_diagnostics
from gpuci.toolchains.flags import LINKER_INPUTS
from gpuci.toolchains.hipcc import Hipcc
from gpuci.toolchains.nvcc import Nvcc
from gpuci.toolchains.probe import RELEVANT_VARIABLES
from gpuci.toolchains.resources import Printed, Unit
from gpuci.util.text import one_line
from gpuci.worker.protocol import CacheSpec, Step


class CppBuilder:
    """Its methods queue steps. `finish` waits for them, and raises JobEnded if one failed."""

    def __init__(self, space: Workspace, job: KernelBuild, compiler: Compiler) -> None:
        assert job.arch
        self._space, self._machine, self._job, self._compiler = space, space.machine, job, compiler
        self._arch, self.container = job.arch, compiler.container
        if self.container:  # its folder is the base's, for a twin
            self.container = replace(self.container, root=space.machine.root)
        lean = job.label in space.machine.manifest.without_std
        self._flags = [*job.flags, *(["-DGPUCI_WITHOUT_ALGORITHM"] if lean else [])]
        self._toolchain = compiler.family.toolchain(
            compiler.program, compiler.name, job.arch, space.machine.support
        )
        if isinstance(self._toolchain, Cpu) and isinstance(job, KernelTest):
            checks: Mode = "plain" if job.checks.level == "off" else "checks"
            if checks == "checks" and any("-fsanitize=" in flag for flag in job.flags):
                space.note("the checks are off, since they cannot run beside its own -fsanitize")
                checks = "plain"
            self._toolchain = self._toolchain.watching("counts" if job.is_for_counts else checks)
        elif isinstance(job, KernelTest) and job.checks.sanitize and job.language == "cuda":
            self._flags.append("-lineinfo")  # which changes no instruction
        self._numbers = itertools.count()
        self._queued: list[Queued] = []
        self._support: list[str] = []
        # By the user's file. A file that is compiled again takes the place of its earlier unit.
        self._units: dict[str, Unit] = {}
        self._compiling: dict[Queued, tuple[str, Unit]] = {}
        self._all_cached = True
        self._has_linked: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        # Of each step that has succeeded. None where the cache cannot vouch for them.
        self.inputs: list[str | None] = []
        if refusal := self._toolchain.refusal([job.name, *job.settings.sources], job.flags):
            raise JobEnded(*refusal)
        space.place([space.folder])
        if not compiler.survey and space.machine.project.config.cache_size:
            space.note(f"nothing is cached, since {compiler.name} did not show its search path")

    @asynccontextmanager
    async def after_other_runs(self) -> AsyncIterator[None]:
        """Of a file's runs that build alike, one goes first, and the rest find its work cached."""
        job, machine = self._job, self._machine
        if job.run and self._caches:
            alike = (machine.root, job.name, repr(self._toolchain), job.container)
            key = ("built", *alike, *self._flags, *job.settings.sources)
            if (
                first := machine.shared.start(key, lambda: self._has_linked)
            ) is not self._has_linked:
                await asyncio.wait([first])
        try:
            yield
        finally:
            self._has_linked.cancel()

    def compile(self, source: str) -> str:
        """Returns what to link."""
        return source if source.endswith(LINKER_INPUTS) else self._compile(source, source, [])

    def compile_with_kernels(self, addresses: Sequence[KernelAddress]) -> str:
        """Compiles the file so that these kernels are instantiated, and known to the launcher."""
        source = self._new_path("kernels", ".cu")
        self._space.place(files=[{"path": source, "text": registration_source(addresses)}])
        header = self._machine.support.path("native/include/gpuci_kernels.h")
        file = self._job.name
        return self._compile(file, source, ["-include", header, "-include", as_argument(file)])

    def start_support(self, *sources: str) -> list[str]:
        """Starts on the runtime and these sources of gpuci's own. Returns their objects."""
        return [self._start_support(each) for each in (*sources, *self._toolchain.runtime_sources)]

    def link(self, objects: Sequence[str], *support_sources: str) -> str:
        """Returns the program."""
        self._support = self.start_support(*support_sources)
        program = self._new_path("program")
        action = self._toolchain.link([*objects, *self._support], self._job.flags, program)
        action = self._compiler.survey.listing_inputs(action) if self._compiler.survey else action
        after = [self._machine.support_builds[path][0].id for path in self._support]
        self._queue(replace(self._step(action, self._space.folder), after=after))
        return program

    async def outline(self) -> list[Kernel]:
        listing = self._new_path("outline", ".json")
        action = self._toolchain.preprocess(self._job.name, self._flags, f"{listing}.ii")
        commands = [
            *action.commands,
            self._machine.support.tool("outline", action.output, listing),
        ]
        action = replace(
            action, commands=commands, output="", preprocessed=action.output, collect=listing
        )
        outlining = self._queue(self._step(action, self._space.folder))
        await self.finish()
        try:
            return checked(list[Kernel], json.loads(outlining.collected))
        except ValueError:
            raise TargetError("the target sent an unreadable list of kernels") from None

    async def finish(self) -> None:
        queued, self._queued = self._queued, []
        has_new_units = False
        for each in queued:
            output = await self._account(done := await each.done())
            if each in self._compiling:
                file, unit = self._compiling.pop(each)
                self._units[file] = replace(unit, printed=printed(output, done.collected))
                has_new_units = True
        if self._support and not self._has_linked.done():
            self._has_linked.set_result(None)
        if has_new_units and isinstance(self._toolchain, Nvcc | Hipcc):
            units, step_for = (
                [*self._units.values()],
                partial(self._step, folder=self._space.folder),
            )
            await measure_kernels(self._space, self._job, self._toolchain, units, step_for)

    def _compile(self, file: str, source: str, extra_flags: Sequence[str]) -> str:
        flags = [*self._flags, *extra_flags]
        action = self._toolchain.compile(source, flags, self._new_path("unit", ".o"))
        queued = self._queue(self._step(action, self._space.folder))
        self._compiling[queued] = file, Unit(source, flags, action.output, Printed(""))
        return action.output

    async def _account(self, done: Done) -> str:
        """Returns what the step printed."""
        result, job = self._space.result, self._job
        self._all_cached &= done.ending.cached
        result.cached = self._all_cached
        result.compile_seconds = (result.compile_seconds or 0) + done.ending.seconds
        if done.ending.outcome == "skipped":
            await self._explain_support()
        output = done.output.text()
        known = result.diagnostics or []
        new = [each for each in parse_diagnostics(output) if each not in known]
        result.diagnostics = known + new or None
        if not done.ending.succeeded:
            unbuildable = self._toolchain.unbuildable(output)
            raise judge_build(done.ending, output, job, self._compiler.name, unbuildable)
        self.inputs.append(done.ending.inputs)
        return output

    async def _explain_support(self) -> None:
        for reply, transcript in (self._machine.support_builds[path] for path in self._support):
            if (ending := await reply).outcome == "deadline":
                raise JobEnded(Status.CANCELLED, PAST_DEADLINE)
            if not ending.succeeded:
                output = transcript.text
                cause = one_line(first_error(output) or output or ending.reason or ending.outcome)
                raise TargetError(
                    f"{self._compiler.name} could not build gpuci's harness: {cause}. "
                    "Check that it, and a g++ that it supports, are fully installed."
                )

    def _start_support(self, source: str) -> str:
        machine, flags = self._machine, self._job.flags
        # Named after its command, so that every run links with the same name.
        command = repr(self._toolchain.compile_support(source, flags, "").commands)
        name = hashlib.sha256(command.replace(machine.folder, "").encode()).hexdigest()[:12]
        stem = f"{machine.folder}/support-{name}"
        if f"{stem}.o" not in machine.support_builds:
            step = self._step(self._toolchain.compile_support(source, flags, f"{stem}.o"), stem)
            env = {**step.env, "TMPDIR": machine.folder}
            step = replace(step, env=env, after=[machine.files_placed.id], output_limit=1 << 20)
            transcript = Transcript()
            machine.support_builds[f"{stem}.o"] = machine.remote.run(step, transcript), transcript
        return f"{stem}.o"

    def _new_path(self, kind: str, suffix: str = "") -> str:
        return f"{self._space.folder}/{kind}{next(self._numbers)}{suffix}"

    def _queue(self, step: Step) -> Queued:
        queued = self._space.queue(step, "building")
        self._queued.append(queued)
        return queued

    def _step(self, action: Action, folder: str) -> Step:
        # A compiler that is killed leaves its temporary files behind.
        env = {**TOOL_ENV, **action.env, "TMPDIR": folder}
        cache = self._cache_spec(action, folder)
        root, timeout = self._machine.root, self._job.build_timeout
        return Step(
            action.commands,
            root,
            timeout,
            env,
            cache=cache,
            container=self.container,
            collect=action.collect,
        )

    @property
    def _caches(self) -> bool:
        survey, container = self._compiler.survey, self.container
        if not survey or survey.has_hidden_inputs or (container and not container.is_fixed):
            return False
        return bool(self._machine.project.config.cache_size)

    def _cache_spec(self, action: Action, folder: str) -> CacheSpec | None:
        survey, machine = self._compiler.survey, self._machine
        if not survey or not action.listings or not self._caches:
            return None
        image = f" {self.container.image}" if self.container else ""
        arch = "" if action.suits_other_archs else self._arch
        return CacheSpec(
            key=f"{survey.identity} {machine.support_digest} {arch}{image}",
            tools=survey.programs,
            env=RELEVANT_VARIABLES,
            listings=action.listings,
            search=survey.search_path(self._job.flags, action.links),
            outputs=[action.output] if action.output else [],
            folder=folder,
            limit=machine.project.config.cache_size,
            system=[*survey.include_path, machine.support.folder],
            preprocessed=action.preprocessed,
        )
