"""Ways to reach a machine. A new provider is one module, and one line of the registry below."""

from contextlib import AbstractAsyncContextManager

from gpuci.config.targets import Target
from gpuci.errors import TargetError
from gpuci.providers import local, ssh
from gpuci.providers.base import Provider, Transport

_REGISTRY: dict[str, Provider] = {"local": local.acquire, "ssh": ssh.acquire}


def acquire(target: Target) -> AbstractAsyncContextManager[Transport]:
    if target.provider not in _REGISTRY:
        raise TargetError(
            f"this version of gpuci cannot rent from {target.provider}. "
            "Start the machine yourself, and reach it with `provider: ssh`."
        )
    return _REGISTRY[target.provider](target)
