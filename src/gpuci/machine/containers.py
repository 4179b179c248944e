"""Finds a target's container engine, and has it get each image once."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar, get_args

from gpuci.config.containers import Engine
from gpuci.errors import TargetError
from gpuci.machine.client import Remote
from gpuci.machine.container_choice import Container
from gpuci.util.tasks import Shared
from gpuci.util.text import one_line
from gpuci.worker.protocol import ContainerSpec

T = TypeVar("T")

_ENGINE_SECONDS = 120
_PULL_SECONDS = 3600
_APPTAINER_FILES = (".sif", ".simg", "/")


@dataclass(frozen=True)
class Folders:
    # The project's folder on the target, and every folder that a container must mount.
    root: str
    shared: list[str]


class Containers:
    def __init__(self, remote: Remote, shared: Shared, tell: Callable[[str], None]) -> None:
        self._remote, self._shared, self._tell = remote, shared, tell
        # Set once the project's files are in place.
        self.folders: asyncio.Future[Folders] = asyncio.get_running_loop().create_future()

    async def prepare(self, container: Container | None) -> ContainerSpec | None:
        if not container:
            return None
        folders = await asyncio.shield(self.folders)
        is_file = container.image.endswith(_APPTAINER_FILES)
        wanted = container.engine or ("apptainer" if is_file else None)
        program, kind, rootless = await self._once(self._find_engine, wanted)
        if kind == "apptainer":
            image = os.path.join(folders.root, container.image) if is_file else container.image
            image = await self._once(self._convert, program, image, is_file)
        else:
            image = await self._once(self._get_image, program, container.image, container.pull)
        return ContainerSpec(
            program=program,
            kind=kind,
            rootless=rootless,
            image=image,
            root=folders.root,
            shared=folders.shared,
            mounts=container.mounts,
            options=container.options,
            shm_size=container.shm_size,
            devices_file=container.devices_file,
        )

    def _once(self, work: Callable[..., Awaitable[T]], *arguments: object) -> Awaitable[T]:
        return self._shared.result((work, *arguments), lambda: work(*arguments))

    async def _find_engine(self, wanted: Engine | None) -> tuple[str, Engine, bool]:
        names = [wanted] if wanted else get_args(Engine)
        ending, version = await self._remote.ask(names, ["", "--version"])
        if ending.outcome == "not_found":
            raise TargetError(
                f"a container is asked for, but the PATH has no {' or '.join(names)}. "
                "Install one, or set `container: none` on this target"
            )
        # `docker` is often podman under another name.
        said = f"{version.lower()} {os.path.basename(ending.tool)}"
        kind: Engine = next((each for each in ("podman", "apptainer") if each in said), "docker")
        if kind == "apptainer":
            return ending.tool, kind, True
        field = "{{.Host.Security.Rootless}}" if kind == "podman" else "{{.SecurityOptions}}"
        works, said = await self._ask(ending.tool, "info", "--format", field)
        if not works:
            raise _failure(f"{ending.tool} does not work", said, "Repair it, or set `engine`")
        return ending.tool, kind, kind == "podman" or "name=rootless" in said

    async def _get_image(self, program: str, name: str, pull: str) -> str:
        """Returns the image's id, so that every job gets the same image even if the tag moves."""
        inspect = ("image", "inspect", "--format", "id={{.Id}}", name)
        is_there, said = await self._ask(program, *inspect)
        if pull == "always" or (pull == "missing" and not is_there):
            self._tell(f"pulling {name}")
            pulled, said = await self._ask(program, "pull", "--quiet", name, timeout=_PULL_SECONDS)
            if not pulled:
                raise _failure(f"could not pull {name}", said, "Check the name, and the login")
            is_there, said = await self._ask(program, *inspect)
        if not is_there or "id=" not in said:
            raise TargetError(f"the target has no image {name}. Pull or build it there")
        return said.rpartition("id=")[2].split()[0]

    async def _convert(self, program: str, name: str, is_file: bool) -> str:
        """Has apptainer convert a registry's image now. That is slow, and it keeps the result."""
        image = name if is_file or "://" in name else f"docker://{name}"
        if is_file:
            works, said = await self._ask(program, "inspect", image)
        else:
            works, said = await self._ask(program, "exec", image, "true", timeout=_PULL_SECONDS)
        if not works:
            raise _failure(f"apptainer cannot use {image}", said, "Check the name")
        return image

    async def _ask(
        self, program: str, *arguments: str, timeout: float = _ENGINE_SECONDS
    ) -> tuple[bool, str]:
        # Rootless podman leaves a process running, which holds the namespace of its containers.
        ending, said = await self._remote.ask(
            [program], ["", *arguments], timeout=timeout, leaves_helper=True
        )
        return ending.succeeded, said or ending.outcome


def _failure(what: str, output: str, fix: str) -> TargetError:
    lines = output.strip().splitlines()
    errors = (line for line in reversed(lines) if re.search("(?i)error|cannot", line))
    cause = one_line(next(errors, lines[-1] if lines else ""), 300)
    return TargetError(f"{what} ({cause}). {fix}")
