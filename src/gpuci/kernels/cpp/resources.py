"""Gathers the resources of the kernels that one job compiles."""

import json
from collections.abc import Callable

from gpuci.errors import TargetError
from gpuci.jobs.context import JobContext
from gpuci.jobs.verdict import OUT_OF_TIME, JobEnded
from gpuci.kernels.budget import with_occupancy
from gpuci.kernels.plan import KernelBuild
from gpuci.machine.client import Transcript, checked
from gpuci.target_tools.flags import LINKER_INPUTS
from gpuci.toolchains.base import Action
from gpuci.toolchains.resources import GpuToolchain, Listing, Printed, Unit
from gpuci.util.tasks import gather
from gpuci.worker.protocol import Step


async def measure_kernels(
    ctx: JobContext,
    job: KernelBuild,
    toolchain: GpuToolchain,
    units: list[Unit],
    step_for: Callable[[Action], Step],
) -> None:
    """A second look may fail and only leave figures unknown, so it stays out of the job's steps."""
    assert job.arch

    async def look(action: Action) -> Printed:
        transcript = Transcript()
        result = await ctx.machine.remote.run(step_for(action), transcript)
        if result.outcome == "deadline":
            raise JobEnded.of(OUT_OF_TIME)
        return printed(transcript.text, bytes(transcript.collected), result.succeeded)

    prebuilt = [source for source in job.settings.sources if source.endswith(LINKER_INPUTS)]
    actions = toolchain.second_looks(units, [*job.flags, *prebuilt], f"{ctx.folder}/look")
    looks = dict(zip(actions, await gather(map(look, actions.values())), strict=True))
    kernels = toolchain.resources(units, looks)
    ctx.details.resources = with_occupancy(kernels, job.arch, job.settings)


def printed(text: str, collected: bytes, succeeded: bool = True) -> Printed:
    try:
        return Printed(text, checked(Listing, json.loads(collected)), succeeded)
    except (ValueError, TargetError):
        return Printed(text, succeeded=succeeded)
