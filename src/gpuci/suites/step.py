"""One shell script of a suite on a target: its set-up, its listing, or an attempt at a job."""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gpuci import credentials, limits, shipped
from gpuci.devices.gpu import NO_GPU
from gpuci.engine.assignment import MachineQueue
from gpuci.engine.request import RunOptions
from gpuci.engine.tracker import JobTracker
from gpuci.jobs import scripts
from gpuci.jobs.log import JobLog
from gpuci.jobs.secrets import MaskedStream, Secrets
from gpuci.jobs.verdict import JobEnded
from gpuci.machine.client import Listener, StepResult
from gpuci.machine.machine import Machine
from gpuci.project.source_lines import SourceLines
from gpuci.results.model import Status
from gpuci.suites.outputs import FileNews, SuiteOutputs
from gpuci.suites.plan import SuiteJob
from gpuci.suites.report_locks import ReportLocks
from gpuci.util.text import one_line
from gpuci.worker.placement import mask_of
from gpuci.worker.protocol import ContainerSpec, Step, SuiteSpec
from gpuci.worker.wire import Message, unpack

if TYPE_CHECKING:
    from gpuci.compare.own_code import Witness

_LONGEST_STREAMED_LINE = 10_000


@dataclass(frozen=True)
class Stage:
    """What every suite on one machine shares."""

    machine: Machine
    tracker: JobTracker
    share: MachineQueue
    options: RunOptions
    secrets: Secrets
    turns: ReportLocks = field(default_factory=ReportLocks)

    def of_base(self) -> "Stage":
        base = self.machine.base
        if not isinstance(base, Machine):
            raise JobEnded(Status.ERROR, f"the base could not be copied: {base}")
        return replace(self, machine=base)

    @property
    def witness(self) -> "Witness":
        assert self.machine.witness
        return self.machine.witness


@dataclass(frozen=True)
class Leg:
    """A suite with its matrix values, made ready on a target."""

    gpus: int
    env: Mapping[str, str]
    container: ContainerSpec | None
    # The file that holds what its set-up exported.
    saved: str | None = None
    # With secrets, what native/restore.sh takes in place of that file.
    exports: Mapping[str, str] = field(default_factory=dict, repr=False)


def working_folder(machine: Machine, job: SuiteJob) -> str:
    return os.path.normpath(os.path.join(machine.root, job.suite.working_directory))


def places_of(machine: Machine, job: SuiteJob) -> SourceLines:
    return SourceLines(machine.project.folder, machine.root, working_folder(machine, job))


def suite_step(stage: Stage, job: SuiteJob, leg: Leg, command: list[str], timeout: float) -> Step:
    """It holds no GPU, and brings nothing back."""
    machine, suite, cwd = stage.machine, job.suite, working_folder(stage.machine, job)
    spec = SuiteSpec(
        folder=machine.new_folder(),
        root=machine.root,
        cwd=cwd,
        hidden=sorted(credentials.KEPT_FROM_SUITES | stage.secrets.names),
        silence=suite.silence_warning,
        exec=machine.support.path(shipped.EXEC_SCRIPT),
        exec_slots=job.slots,
        idle=stage.options.hold_idle,
        shell=scripts.interactive_command(cwd, leg.saved),
        visit=machine.support.helper("worker.debug_shell"),
    )
    return Step(
        [command],
        machine.root,
        timeout,
        {**leg.env, **({} if leg.gpus else NO_GPU)},
        container=leg.container and _as_seen_from(machine, leg.container),
        secrets={name: stage.secrets.values[name] for name in suite.secrets} | {**leg.exports},
        core_dumps=suite.core_dumps,
        suite=spec,
        watch=stage.witness.on_base if job.is_base else None,
    )


def _as_seen_from(machine: Machine, container: ContainerSpec) -> ContainerSpec:
    if not machine.mounts:
        return replace(container, root=machine.root)
    mounts = [*machine.mounts, *container.mounts]
    return replace(container, root=machine.root, shared=[machine.folder], mounts=mounts)


def with_gpus_in_sight(step: Step, machine: Machine) -> Step:
    """A set-up may look at the GPUs. To hold them through a long build would waste them."""
    gpus = machine.pool.describe()
    container = step.container and replace(step.container, gpus=gpus)
    return replace(step, env={**step.env, **mask_of(gpus)}, container=container)


class Script(Listener):
    """Runs a step, and keeps what it prints and leaves. Nothing gets past it unmasked."""

    def __init__(self, stage: Stage, job: SuiteJob, log: JobLog, doing: str, text: str) -> None:
        super().__init__()
        self._stage, self._job, self._log, self._doing, self._text = stage, job, log, doing, text
        self._result = stage.tracker[job]
        self._stream, self._unshown = MaskedStream(stage.secrets), b""
        is_needed = any(
            job.suite.name in each.needs for each in stage.machine.project.config.suites
        )
        self.returns = SuiteOutputs(log.path.with_suffix(""), stage.secrets, is_needed)
        self.step_id = -1

    async def run(
        self, step: Step, wants_hold: Callable[[StepResult], bool], is_timed: bool = False
    ) -> StepResult:
        self._step, self._wants_hold = step, wants_hold
        assert step.suite
        reply = self._stage.machine.remote.run(
            replace(step, after=[self._stage.machine.files_placed.id]), self
        )
        self.step_id = reply.id
        try:
            ending = await reply
        finally:
            self._show(self._stream.feed(b"", is_last=True))
            self._show_lines(b"\n" if self._unshown else b"")
            self.returns.finish()
        if ending.outcome == "skipped":
            await self._stage.machine.files_placed
        # A container cannot be watched. It starts afresh, and has the base in the head's place.
        if self._job.is_base and step.watch and not step.container:
            evidence = self._stage.witness.examine(self, is_timed)
            self._stage.tracker.evidence[self._job.group].add(evidence)
        return ending.model_copy(update={"reason": self._stage.secrets.mask(ending.reason)})

    def started(self) -> None:
        shutil.rmtree(self.returns.folder, ignore_errors=True)  # an earlier attempt's, or run's
        self._log.heading(self._stage.secrets.mask(self._text))
        if self._doing:
            self._stage.tracker.observe(self._result, self._doing)

    def waiting(self, reason: str) -> None:
        self._stage.tracker.observe(self._result, f"waiting for the GPU: {reason}")

    def printed(self, chunk: bytes) -> None:
        self._show(self._stream.feed(chunk))

    def other(self, message: Message) -> None:
        match message["event"]:
            case "piece":
                self.returns.receive(unpack(message["data"]))
            case "silent":
                note = f"it printed nothing for {float(message['seconds']):g} s"
                earlier = [each for each in self._result.notes if "printed nothing" not in each]
                self._result.notes = [*earlier, note]
                self._tell(f"warning: {note}, and is still {self._doing or 'running'}")
            case "match":
                name, matches = self._stage.secrets.mask(str(message["name"])), self._result.matches
                if len(matches) < limits.RETURNED_FILES:
                    matches[str(message["pattern"]), name] = bool(message["is_new"])
            case "held":
                self._held(StepResult.model_validate(message["ending"]))
            case _:
                self.returns.hear(FileNews.model_validate(message))

    def _held(self, ending: StepResult) -> None:
        """Only this end can tell whether the job has failed, so the worker always stops to ask."""
        machine, spec = self._stage.machine, self._step.suite
        assert spec
        self.returns.finish()
        if not self._wants_hold(ending):
            machine.remote.end_hold(self.step_id)
            return
        self._stage.tracker.observe(self._result, "held")
        self._tell(
            f"held until its shell ends, or is idle for {spec.idle:g} s. Open it with:\n"
            f"  {machine.transport.terminal_command(f'{spec.folder}/shell')}"
        )

    def _show(self, masked: bytes) -> None:
        if masked:
            self._log.write(masked)
            self._show_lines(masked)

    def _show_lines(self, masked: bytes) -> None:
        if self._stage.options.stream:
            *lines, rest = (self._unshown + masked).split(b"\n")
            self._unshown = rest[-_LONGEST_STREAMED_LINE:]
            for line in lines:
                # A progress bar redraws its line, and only the last drawing counts.
                drawn = line.rstrip(b"\r").rpartition(b"\r")[2][-_LONGEST_STREAMED_LINE:]
                self._stage.tracker.tell(f"[{self._result.name}] {drawn.decode(errors='replace')}")

    def _tell(self, text: str) -> None:
        self._stage.tracker.tell(f"{one_line(self._result.name)} on {self._result.target}: {text}")
