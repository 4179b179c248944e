"""One job's folder on a target, and the building and running that happen in it."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from gpuci.engine.logs import JobLog, Output
from gpuci.engine.machine import Machine
from gpuci.engine.remote import TOOL_ENV, Ending, Step, checked
from gpuci.engine.verdict import (
    JobEnded,
    Verdict,
    describe_exit,
    judge_run,
    judge_step,
    unusable_gpu,
)
from gpuci.errors import TargetError
from gpuci.frontend.outline import Kernel
from gpuci.plan.jobs import Job
from gpuci.plan.layout import working_folder
from gpuci.results.harness import Report, read_report
from gpuci.results.model import JobResult, Status
from gpuci.results.timing import summarise
from gpuci.toolchains.base import Command, first_error, lacks_main
from gpuci.toolchains.flags import LINKER_INPUTS

_PROBE_SECONDS = 30


@dataclass(frozen=True)
class Execution:
    verdict: Verdict
    ending: Ending
    report: Report
    output: Output


class Workspace:
    """Methods raise JobEnded when the job can go no further."""

    def __init__(
        self,
        machine: Machine,
        job: Job,
        result: JobResult,
        log: JobLog,
        announce: Callable[[str], None],
    ) -> None:
        self.machine, self.job, self.result, self.log = machine, job, result, log
        self._announce = announce
        self.folder = machine.new_path("job")
        self._program = f"{self.folder}/program"
        self._cwd = f"{self.folder}/run/{working_folder(machine.project.folder, job.settings.data)}"

    async def create(self) -> None:
        """The program runs in a folder of its own, with copies of its data files."""
        data = [
            {"path": f"{self._cwd}/{name}", "copy": f"{self.machine.root}/{name}"}
            for name in self.job.settings.data
        ]
        await self.machine.remote.place([self._cwd], data)

    async def write(self, name: str, text: str) -> str:
        path = f"{self.folder}/{name}"
        await self.machine.remote.place(files=[{"path": path, "text": text}])
        return path

    async def compile(self, sources: Sequence[str], extra_flags: Sequence[str] = ()) -> list[str]:
        """Returns what to link for each source."""
        toolchain, flags = self.machine.toolchain, [*self.job.flags, *extra_flags]
        objects = [
            source if source.endswith(LINKER_INPUTS) else f"{self.folder}/unit{number}.o"
            for number, source in enumerate(sources)
        ]
        commands = [
            command
            for source, output in zip(sources, objects, strict=True)
            if source != output
            for command in toolchain.compile(source, flags, output)
        ]
        self._require((await self._build(commands))[0])
        return objects

    async def link(
        self, objects: Sequence[str], support: Sequence[str], need_main: bool = True
    ) -> bool:
        """Returns whether there is a main(), which only the linker can say for sure."""
        ours = [
            await asyncio.shield(build) for build in self.machine.support_objects(support, self.job)
        ]
        ending, _ = await self._build(
            [self.machine.toolchain.link([*objects, *ours], self.job.flags, self._program)]
        )
        if not ending.succeeded and not need_main and lacks_main(self.log.last_output().head()):
            self.log.forget_last_step()
            return False
        self._require(ending)
        return True

    async def outline(self) -> list[Kernel]:
        preprocessed, listing = f"{self.folder}/outline.ii", f"{self.folder}/outline.json"
        commands = [
            self.machine.toolchain.preprocess(self.job.file, self.job.flags, preprocessed),
            self.machine.support.frontend("outline", preprocessed, listing),
        ]
        ending, content = await self._build(commands, listing)
        self._require(ending)
        try:
            return checked(list[Kernel], json.loads(content))
        except ValueError:
            raise TargetError("the target sent an unreadable list of kernels") from None

    async def execute(self, arguments: Sequence[str], allow_gpu_errors: bool = False) -> Execution:
        job, machine = self.job, self.machine
        report_path = f"{self.folder}/report.jsonl"
        step = Step(
            [[self._program, *arguments]],
            self._cwd,
            job.timeout,
            {"TMPDIR": self.folder, **job.env, "GPUCI_REPORT": report_path},
            machine.gpus,
            job.target.gpu_wait,
            report_path,
        )
        self._announce("running")
        self.log.begin(step.commands)
        ending, content = await machine.remote.run(step, self.log.write, self._on_wait)
        if ending.outcome != "gpu_busy":
            self.result.run_seconds = (self.result.run_seconds or 0) + ending.seconds
        report = read_report(content)
        verdict = judge_run(ending, report, job, machine.info, allow_gpu_errors)
        if ending.gpu and ending.outcome == "exited" and (report.gpu_error or not report.finished):
            # If a fresh process cannot use that GPU either, the program is not to blame.
            env = {**step.env, "GPUCI_PROBE": "1"}
            again = replace(step, env=env, gpus=[ending.gpu], timeout=_PROBE_SECONDS)
            if error := read_report((await machine.remote.run(again))[1]).gpu_error:
                verdict = unusable_gpu(error, machine.info)
        return Execution(verdict, ending, report, self.log.last_output())

    def keep_timings(self, report: Report) -> None:
        """Only for a run that passed, and never from the CPU, which says nothing of GPU time."""
        if not self.machine.gpus:
            return
        if report.samples_dropped:
            self.note("the program took more samples than gpuci keeps, so the last are left out")
        names = Counter(benchmark.name for benchmark in self.result.benchmarks)
        for series in report.series.values():
            name = series.name or PurePath(self.job.file).stem
            names[name] += 1
            name += f" #{names[name]}" if names[name] > 1 else ""
            if benchmark := summarise(series, name):
                self.result.benchmarks.append(benchmark)
            elif not report.samples_dropped:
                self.note(f"{name} has no timing: no pass of it ran to its end without an error")

    def note(self, text: str) -> None:
        self.result.notes = [*self.result.notes, text]

    def _on_wait(self, waiting: bool) -> None:
        self._announce(
            "waiting for the GPU, which another gpuci run holds" if waiting else "running"
        )

    async def _build(
        self, commands: Sequence[Command], collect: str | None = None
    ) -> tuple[Ending, bytes]:
        self._announce("building")
        self.log.begin(commands)
        # A compiler that is killed leaves its temporary files behind.
        env = TOOL_ENV | {"TMPDIR": self.folder}
        step = Step(commands, self.machine.root, self.job.build_timeout, env, collect=collect)
        ending, content = await self.machine.remote.run(step, self.log.write)
        self.result.compile_seconds = (self.result.compile_seconds or 0) + ending.seconds
        return ending, content

    def _require(self, ending: Ending) -> None:
        if ending.succeeded:
            return
        if verdict := judge_step(ending, "the compiler", self.job.build_timeout):
            raise JobEnded(verdict.status, verdict.message)
        output = self.log.last_output().head()
        if gap := self.machine.toolchain.unsupported(output):
            raise JobEnded(Status.SKIPPED, gap)
        raise JobEnded(
            Status.BUILD_ERROR, first_error(output) or f"the compiler {describe_exit(ending.code)}"
        )
