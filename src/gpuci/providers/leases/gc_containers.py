"""The containers that runs have left on a local or SSH target."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from gpuci.config.targets import SshTarget, Target
from gpuci.errors import TargetError
from gpuci.providers import ssh
from gpuci.providers.commands import CommandResult, run_command

_SECONDS = 120
_NOT_INSTALLED = 127


class Container(NamedTuple):
    engine: str
    name: str
    has_ended: bool


async def list_containers(target: Target, engines: Sequence[str]) -> list[Container]:
    found, failures = [], []
    for engine in engines:
        which = ("--all", "--filter=name=gpuci-", "--format=>{{.Names}} {{.State}}")
        done = await _run(target, engine, "ps", *which)
        if done.code not in (0, _NOT_INSTALLED):
            failures.append(f"{engine} ps failed: {done.message}")
        for line in (line for line in done.output.splitlines() if line.startswith(">")):
            name, _, state = line[1:].lower().partition(" ")
            found.append(Container(engine, name, state.startswith(("exited", "stopped", "dead"))))
    if failures and not found:
        raise TargetError(failures[0])
    return found


async def remove_container(target: Target, container: Container) -> None:
    flags = ["--force", "--volumes", *(["--time=0"] if container.engine == "podman" else [])]
    if (done := await _run(target, container.engine, "rm", *flags, container.name)).code:
        raise TargetError(f"container {container.name} is left: {done.message}")


async def _run(target: Target, *command: str) -> CommandResult:
    shell = (await ssh.reach(target)).command if isinstance(target, SshTarget) else ["sh", "-c"]
    return await run_command([*shell, shlex.join(command)], _SECONDS)
