"""The base on one machine: its files, and what watches its commands."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from gpuci.compare.pairing import Pairing
from gpuci.compare.watcher import Watcher
from gpuci.errors import TargetError
from gpuci.jobs.context import Watch
from gpuci.jobs.job import J, Job
from gpuci.machine.checkout import Checkout
from gpuci.machine.machine import Machine
from gpuci.machine.manifest import Inputs
from gpuci.machine.other_revision import check_out, manifest_at
from gpuci.project.includes import IncludeScanner


@dataclass(frozen=True)
class BaseOnMachine:
    pairing: Pairing
    # Why the base's files could not be sent. That fails only the jobs that ask for them.
    error: str | None = None
    _copy: tuple[Checkout, Watcher] | None = None

    @classmethod
    async def send(
        cls, pairing: Pairing, machine: Machine, inputs_of: Callable[[IncludeScanner], Inputs]
    ) -> "BaseOnMachine":
        revision, scanner = pairing.revision, IncludeScanner(pairing.revision.project.folder)
        try:
            manifest = await asyncio.to_thread(
                lambda: manifest_at(machine, revision, inputs_of(scanner), scanner)
            )
        except (TargetError, OSError) as error:
            return cls(pairing, f"the base could not be copied: {error}")
        checkout = await check_out(machine, revision, manifest, "base")
        return cls(pairing, None, (checkout, Watcher(revision, machine, checkout)))

    @property
    def checkout(self) -> Checkout:
        return self._sent()[0]

    @property
    def watcher(self) -> Watcher:
        return self._sent()[1]

    def job_for(self, job: J) -> J | None:
        return self.pairing.job_for(job)

    def watch(self, job: Job, is_timed: bool) -> Watch:
        """Adds what the job's steps do to the run's evidence."""
        evidence, watcher = self.pairing.evidence[job.needed_as], self.watcher
        return Watch(watcher.on_base, lambda seen: evidence.add(watcher.examine(seen, is_timed)))

    def _sent(self) -> tuple[Checkout, Watcher]:
        if not self._copy:
            raise TargetError(self.error or "the base's files were not sent")
        return self._copy
