"""What an analysis is. docs/internals/extending.md shows how to add one."""

from abc import ABC, abstractmethod
from typing import Any

from gpuci.jobs.context import CommandRun, JobContext, ProgramRun
from gpuci.jobs.job import Job
from gpuci.jobs.runner import JobRunner
from gpuci.jobs.verdict import Verdict
from gpuci.machine.machine import Machine
from gpuci.toolchains.base import BuildOptions


class Analysis(ABC):
    """Looks into the head's programs. What it finds goes in `ctx.details`."""

    @abstractmethod
    def is_wanted(self, job: Job) -> bool: ...

    def unavailable(self, job: Job, machine: Machine) -> str | None:
        """Why the analysis cannot run on this machine. That becomes a warning on the target."""
        return None

    def build_options(self, options: BuildOptions) -> BuildOptions:
        """The base is built with these too, so that the two sides stay alike."""
        return options

    async def after_program(self, job: Job, run: ProgramRun, ctx: JobContext) -> Verdict:
        """Called for each program or launch that has run. Returns the verdict that stands."""
        return run.verdict

    async def after_command(self, job: Job, run: CommandRun, ctx: JobContext) -> Verdict:
        """The same for each script of a suite: its `setup`, its listing, and each attempt."""
        return run.verdict

    async def after_job(self, job: Job, runner: JobRunner[Any, Any], ctx: JobContext) -> None:
        """Called if the job has passed, for an analysis that needs a build of its own."""
        return
