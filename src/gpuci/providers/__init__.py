"""Ways to get a machine. A new cluster or cloud is one `Site`, and one line in registry.py."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gpuci.config.targets import LeasedTarget, SshTarget, Target
from gpuci.errors import TargetError
from gpuci.providers import local, ssh
from gpuci.providers.leases.usage import Usage
from gpuci.providers.transport import Transport

NO_FLUIDSTACK = (
    "gpuci cannot rent from FluidStack, since the API of its on-demand service could not be "
    "confirmed. Start the machine yourself, then give this target `provider: ssh`, with its "
    "`host`, `user` and `key`."
)


async def reach(target: Target) -> Transport:
    """For a machine that is simply there."""
    if target.provider == "fluidstack":
        raise TargetError(NO_FLUIDSTACK)
    return await ssh.reach(target) if isinstance(target, SshTarget) else local.Local()


@asynccontextmanager
async def acquire(target: Target, usage: Usage) -> AsyncIterator[Transport]:
    """Holds a machine while the context lasts."""
    if not isinstance(target, LeasedTarget):
        yield await reach(target)
        return
    from gpuci.providers.leases.life_cycle import hold  # most runs need none of it

    async with hold(target, usage) as transport:
        yield transport
