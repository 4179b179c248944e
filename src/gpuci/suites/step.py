"""One shell script of a suite on a target: its set-up, its listing, or an attempt at a job."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from gpuci import credentials, limits, shipped
from gpuci.devices.gpu import NO_GPU
from gpuci.jobs import scripts
from gpuci.jobs.context import CommandRun, JobContext, Pending
from gpuci.jobs.stand_in import StandIn
from gpuci.jobs.verdict import Verdict
from gpuci.machine.checkout import Checkout
from gpuci.machine.client import StepResult
from gpuci.project.source_lines import SourceLines
from gpuci.results.readers.running_tests import RunningTests
from gpuci.results.readers.stand_in import ProcessReport, read_processes
from gpuci.suites.frameworks.base import Batch
from gpuci.suites.job import SuiteJob
from gpuci.suites.on_cpu import judge_on_cpu
from gpuci.suites.outputs import FileNews, SuiteOutputs
from gpuci.util.text import one_line
from gpuci.worker.protocol import ContainerSpec, Step, SuiteSpec
from gpuci.worker.wire import Message, unpack

_LONGEST_STREAMED_LINE = 10_000


@dataclass(frozen=True)
class Environment:
    """What the scripts of one variant run in."""

    checkout: Checkout
    variables: Mapping[str, str]
    container: ContainerSpec | None
    stand_in: StandIn | None = None
    # Shell commands that go ahead of each script, on its first line.
    preamble: str = ""
    # The file that holds what `setup` exported.
    saved: str | None = None
    # With secrets, native/restore.sh takes these in place of that file.
    exports: Mapping[str, str] = field(default_factory=dict, repr=False)
    # What a framework's items stand for.
    batches: Mapping[str, Batch] = field(default_factory=dict)

    def command(self, job: SuiteJob, script: str, arguments: Sequence[str] = ()) -> list[str]:
        cwd = working_folder(self.checkout.root, job)
        return scripts.job_command(self.preamble + script, arguments, cwd, self.saved)


def working_folder(root: str, job: SuiteJob) -> str:
    return os.path.normpath(os.path.join(root, job.suite.working_directory))


def source_lines(ctx: JobContext, job: SuiteJob) -> SourceLines:
    root = ctx.checkout.root
    return SourceLines(ctx.checkout.project.folder, root, working_folder(root, job))


def suite_step(
    ctx: JobContext, job: SuiteJob, environment: Environment, command: list[str], timeout: float
) -> Step:
    """A step that holds no GPU, and brings no file back."""
    machine, root, secrets = ctx.machine, ctx.checkout.root, ctx.run.secrets
    cwd = working_folder(root, job)
    spec = SuiteSpec(
        folder=machine.new_folder(),
        root=root,
        cwd=cwd,
        hidden=sorted(credentials.KEPT_FROM_SUITES | secrets.names),
        silence=job.suite.silence_warning,
        exec=machine.support.path(shipped.EXEC_SCRIPT),
        exec_slots=job.slots,
        idle=ctx.run.hold_idle,
        shell=scripts.interactive_command(cwd, environment.saved, environment.preamble),
        visit=machine.support.helper("worker.debug_shell"),
    )
    report = {"GPUCI_REPORT": f"{spec.folder}/report.jsonl"} if environment.stand_in else {}
    return Step(
        [command],
        root,
        timeout,
        {**environment.variables, **report, **({} if job.gpus else NO_GPU)},
        container=ctx.checkout.mounted_in(environment.container),
        secrets={name: secrets.values[name] for name in job.secrets} | {**environment.exports},
        core_dumps=job.suite.core_dumps,
        suite=spec,
    )


class Script(Pending):
    """A suite's step that is under way. It also receives the files that the script leaves."""

    def __init__(self, ctx: JobContext, job: SuiteJob, step: Step, doing: str, text: str) -> None:
        super().__init__(ctx, step, doing)
        self._text, self._unshown, self._silence_note = text, b"", ""
        self._job, self._report = job, bytearray()
        suites = ctx.checkout.project.config.suites
        is_needed = not ctx.is_side_run and any(job.suite.name in each.needs for each in suites)
        self.outputs = SuiteOutputs(ctx.log.path.with_suffix(""), ctx.run.secrets, is_needed)
        # Only this end can tell whether the job has failed, so the worker always stops to ask.
        self.wants_hold: Callable[[StepResult], bool] = lambda result: not result.succeeded

    async def done(self) -> StepResult:
        try:
            return await super().done()
        finally:
            self._stream_lines(b"\n" if self._unshown else b"")
            self.outputs.finish()

    @cached_property
    def report(self) -> ProcessReport:
        """What its processes told the stand-in toolkit. It is whole once the script has ended."""
        masked = self.ctx.run.secrets.mask(self._report.decode(errors="replace"))
        return read_processes(masked.encode())

    @cached_property
    def tests(self) -> RunningTests:
        return RunningTests(self.output.blocks() if self._report else (), self.outputs.cases)

    def tail(self, verdict: Verdict) -> str:
        """After a failure, paths into the copy are shown as the user's own files."""
        tail = self.ctx.log.last_output().tail()
        is_in_copy = self._job.stand_in and verdict.status.is_failure
        return source_lines(self.ctx, self._job).plain(tail) if is_in_copy else tail

    async def analyse(
        self, result: StepResult, verdict: Verdict, toolkit: StandIn | None, is_set_up: bool = False
    ) -> Verdict:
        """Returns the verdict that stands once the stand-in and the analyses have had their say."""
        run = CommandRun(
            step=self.step,
            result=result,
            report=self.report,
            output=self.output,
            verdict=verdict,
            allow_gpu_errors=self._job.suite.allow_gpu_errors,
            cases=self.outputs.cases,
            tests=self.tests,
            is_set_up=is_set_up,
        )
        if toolkit:
            run = replace(run, verdict=judge_on_cpu(run, toolkit, self.ctx))
        return await self.ctx.analyse_command(self._job, run)

    def begin_log(self) -> None:
        shutil.rmtree(self.outputs.folder, ignore_errors=True)  # an earlier attempt's, or run's
        self.ctx.log.heading(self.ctx.run.secrets.mask(self._text))

    def show(self, masked: bytes) -> None:
        super().show(masked)
        self._stream_lines(masked)

    def other(self, message: Message) -> None:
        details = self.ctx.details
        match message["event"]:
            case "piece":
                self.outputs.receive(unpack(message["data"]))
            case "report":
                if len(self._report) <= limits.REPORT_BYTES:
                    self._report += unpack(message["data"])
            case "silent":
                earlier = [each for each in details.notes if each != self._silence_note]
                note = self._silence_note = (
                    f"it printed nothing for {float(message['seconds']):g} s"
                )
                details.notes = list(dict.fromkeys([*earlier, note]))
                self._tell(f"warning: {note}, and is still {self.doing or 'running'}")
            case "match":
                name = self.ctx.run.secrets.mask(str(message["name"]))
                if len(details.matches) < limits.RETURNED_FILES:
                    details.matches[str(message["pattern"]), name] = bool(message["is_new"])
            case "held":
                self._held(StepResult.model_validate(message["ending"]))
            case _:
                self.outputs.hear(FileNews.model_validate(message))

    def _held(self, result: StepResult) -> None:
        machine, spec = self.ctx.machine, self.step.suite
        assert spec
        self.outputs.finish()
        if not self.wants_hold(result):
            machine.remote.end_hold(self.reply.id)
            return
        self.ctx.announce("held")
        self._tell(
            f"held until its shell ends, or is idle for {spec.idle:g} s. Open it with:\n"
            f"  {machine.transport.terminal_command(f'{spec.folder}/shell')}"
        )

    def _stream_lines(self, masked: bytes) -> None:
        if self.ctx.run.streams:
            *lines, rest = (self._unshown + masked).split(b"\n")
            self._unshown = rest[-_LONGEST_STREAMED_LINE:]
            for line in lines:
                # A progress bar redraws its line, and only the last drawing counts.
                drawn = line.rstrip(b"\r").rpartition(b"\r")[2][-_LONGEST_STREAMED_LINE:]
                self.ctx.run.tell(f"[{self.ctx.name}] {drawn.decode(errors='replace')}")

    def _tell(self, text: str) -> None:
        self.ctx.run.tell(f"{one_line(self.ctx.name)} on {self.ctx.machine.info.name}: {text}")
