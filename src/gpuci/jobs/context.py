"""One job's folder on a target, and the steps that happen in it, one after another.

A step is sent before the ones ahead of it have ended. The worker skips it if one of them fails.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from gpuci.compare.footprints import Evidence
from gpuci.jobs.log import JobLog, Output
from gpuci.machine.client import Listener, Reply, StepResult
from gpuci.machine.machine import Machine
from gpuci.results.model import JobResult
from gpuci.worker.protocol import Step
from gpuci.worker.wire import Message


@dataclass(frozen=True)
class Done:
    ending: StepResult
    output: Output
    collected: bytes


@dataclass
class Timed:
    """What a comparison needs to know of a test."""

    # The name of a benchmark that has none of its own.
    stem: str
    # The runs that gave timings, and whether each may meet GPU errors.
    steps: list[tuple[Step, bool]] = field(default_factory=list)
    built_from: list[str | None] | None = None
    # If it turns out to be built from just this, it is not run.
    unless_built_from: list[str | None] | None = None


class Queued(Listener):
    """A step that has been sent. What it prints goes to the job's log."""

    reply: Reply[StepResult]

    def __init__(self, space: "Workspace", step: Step, doing: str) -> None:
        super().__init__()
        self._space, self._step, self._doing = space, step, doing
        self._output = Output(space.log.path, 0, 0)

    def started(self) -> None:
        self._space.announce(self._doing)
        self._space.log.begin(self._step.commands)

    def printed(self, chunk: bytes) -> None:
        self._space.log.write(chunk)
        self._output = self._space.log.last_output()

    def waiting(self, reason: str) -> None:
        self._space.announce(f"waiting for the GPU: {reason}")

    async def done(self) -> Done:
        ending = await self.reply
        if ending.outcome == "skipped":
            for placing in self._space.placings:
                await placing
        evidence, witness = self._space.evidence, self._space.machine.witness
        if evidence and witness and self._step.watch:
            evidence.add(witness.examine(self, is_timed=True))
        return Done(ending, self._output, bytes(self.collected))


class Workspace:
    def __init__(
        self, machine: Machine, result: JobResult, log: JobLog, announce: Callable[[str], None]
    ) -> None:
        self.machine, self.result, self.log, self.announce = machine, result, log, announce
        self.folder = machine.new_folder()
        self.placings = [machine.files_placed]
        self._ahead = [machine.files_placed.id]
        self._last: Queued | None = None
        # Set for the base, whose programs are then watched.
        self.evidence: Evidence | None = None
        self.timed = Timed(PurePath(result.file).stem)

    def place(self, folders: Sequence[str] = (), files: Sequence[Message] = ()) -> None:
        self.placings.append(self.machine.remote.place(folders, files))
        self._ahead = [*self._ahead, self.placings[-1].id]

    def queue(self, step: Step, doing: str) -> Queued:
        if (witness := self.machine.witness) and not step.container:
            watch = witness.on_base if self.evidence and not step.cache else None
            step = replace(step, env={**self.machine.env, **step.env}, watch=watch)
        queued = Queued(self, step, doing)
        in_turn = replace(step, after=[*self._ahead, *step.after])
        queued.reply = self.machine.remote.run(in_turn, queued)
        self._ahead, self._last = [queued.reply.id], queued
        return queued

    async def settle(self) -> None:
        """Waits for the steps so far, and lets later ones run although one of them failed."""
        if self._last:
            await self._last.reply
        self._ahead = []

    def note(self, text: str) -> None:
        self.result.notes = list(dict.fromkeys([*self.result.notes, text]))
