"""Gathers the resources of the kernels that one job compiles."""

import json
from collections.abc import Callable

from gpuci.errors import TargetError
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelBuild
from gpuci.jobs.verdict import JobEnded
from gpuci.kernels.budget import with_occupancy
from gpuci.machine.client import Transcript, checked
from gpuci.results.model import PAST_DEADLINE, Status
from gpuci.toolchains.base import Action
from gpuci.toolchains.flags import LINKER_INPUTS
from gpuci.toolchains.resources import GpuToolchain, Listing, Printed, Unit
from gpuci.util.tasks import gather
from gpuci.worker.protocol import Step


async def measure_kernels(
    space: Workspace,
    job: KernelBuild,
    toolchain: GpuToolchain,
    units: list[Unit],
    step_for: Callable[[Action], Step],
) -> None:
    """A second look may fail and only leave figures unknown, so it stays out of the job's steps."""
    assert job.arch

    async def look(action: Action) -> Printed:
        transcript = Transcript()
        ending = await space.machine.remote.run(step_for(action), transcript)
        if ending.outcome == "deadline":
            raise JobEnded(Status.CANCELLED, PAST_DEADLINE)
        return printed(transcript.text, bytes(transcript.collected), ending.succeeded)

    prebuilt = [source for source in job.settings.sources if source.endswith(LINKER_INPUTS)]
    actions = toolchain.second_looks(units, [*job.flags, *prebuilt], f"{space.folder}/look")
    looks = dict(zip(actions, await gather(map(look, actions.values())), strict=True))
    kernels = toolchain.resources(units, looks)
    space.result.resources = with_occupancy(kernels, job.arch, job.settings)


def printed(text: str, collected: bytes, succeeded: bool = True) -> Printed:
    try:
        return Printed(text, checked(Listing, json.loads(collected)), succeeded)
    except (ValueError, TargetError):
        return Printed(text, succeeded=succeeded)
