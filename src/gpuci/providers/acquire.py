"""Gets a target's machine, and gives the transport that leads to it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gpuci.config.targets import LeasedTarget, SshTarget, Target
from gpuci.errors import TargetError
from gpuci.providers import local, ssh
from gpuci.providers.leases.usage import Usage
from gpuci.providers.transport import Transport

_NO_FLUIDSTACK = (
    "gpuci cannot rent from FluidStack, since the API of its on-demand service could not be "
    "confirmed. Start the machine yourself, then give this target `provider: ssh`, with its "
    "`host`, `user` and `key`."
)


async def reach(target: Target) -> Transport:
    """For a target that needs no lease."""
    if target.provider == "fluidstack":
        raise TargetError(_NO_FLUIDSTACK)
    return await ssh.reach(target) if isinstance(target, SshTarget) else local.Local()


@asynccontextmanager
async def acquire(target: Target, usage: Usage) -> AsyncIterator[Transport]:
    """Holds a machine while the context lasts."""
    if not isinstance(target, LeasedTarget):
        yield await reach(target)
        return
    from gpuci.providers.leases.life_cycle import leased_machine  # most runs need none of it

    async with leased_machine(target, usage) as transport:
        yield transport
