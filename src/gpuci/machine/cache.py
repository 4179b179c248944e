"""Looks after a target's cache."""

from gpuci.config.targets import LeasedTarget, Target
from gpuci.errors import GpuciError
from gpuci.machine.client import CacheSizes, Remote
from gpuci.machine.connection import connect
from gpuci.providers.acquire import reach


async def measure_cache(target: Target, clear: bool) -> CacheSizes:
    """Returns the sizes from before the cache was cleared."""
    if isinstance(target, LeasedTarget):
        raise GpuciError(
            f"{target.name} has a machine only during a run. "
            "For a cache in a cluster's home folder, name an `ssh` target that sees it."
        )
    async with connect(await reach(target)) as connection:
        return await Remote(connection).cache(clear)
