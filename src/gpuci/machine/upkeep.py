"""For `gpuci cache` and `gpuci gc`: what stays on a host between runs."""

from gpuci.config.targets import LeasedTarget, Target
from gpuci.errors import GpuciError
from gpuci.machine.client import AbandonedRun, CacheSizes, Remote
from gpuci.machine.connection import connect
from gpuci.providers.acquire import reach
from gpuci.providers.leases.leftover import Leftover
from gpuci.worker.leftovers import sweep


async def measure_cache(target: Target, clear: bool) -> CacheSizes:
    """Returns the sizes from before the cache was cleared."""
    if isinstance(target, LeasedTarget):
        raise GpuciError(
            f"{target.name} has a machine only during a run. "
            "For a cache in a cluster's home folder, name an `ssh` target that sees it."
        )
    async with connect(await reach(target)) as connection:
        return await Remote(connection).cache(clear)


async def sweep_folders(target: Target, removes: bool) -> list[Leftover]:
    """Finds the folders and processes that killed runs have left."""
    if target.provider == "local":  # which need not be Linux, and so able to run a worker
        runs = [AbandonedRun(**each) for each in sweep(removes)]
    else:
        async with connect(await reach(target)) as connection:
            runs = await Remote(connection).sweep(removes)
    return [
        Leftover(target.name, "folder", run.folder, _cause(run), is_removed=run.is_removed)
        for run in runs
    ]


def _cause(run: AbandonedRun) -> str:
    outlived = f", and {run.processes} of its processes outlived it" if run.processes else ""
    return f"its run was killed{outlived}"
