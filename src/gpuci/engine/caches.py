"""Looks after a target's cache."""

from gpuci import providers
from gpuci.config.targets import Target
from gpuci.engine.connection import connect
from gpuci.engine.remote import CacheSizes, Remote


async def measure_cache(target: Target, clear: bool) -> CacheSizes:
    """What it held before any clearing."""
    async with providers.acquire(target) as transport, connect(transport) as connection:
        return await Remote(connection).cache(clear)
