"""A machine that is ready for jobs: connected, probed, and holding the working tree's files."""

import asyncio
import hashlib
import itertools
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from gpuci.config.load import Project
from gpuci.config.targets import Target
from gpuci.devices.gpu import Gpu
from gpuci.errors import TargetError
from gpuci.machine.checkout import Checkout, entries_of, own_folders, project_in_copy
from gpuci.machine.client import Remote
from gpuci.machine.compilers import Compilers
from gpuci.machine.connection import Connection
from gpuci.machine.containers import Containers, Folders
from gpuci.machine.gpus.discover import asker, find_gpus
from gpuci.machine.gpus.health import GpuPool
from gpuci.machine.gpus.tuning import tune
from gpuci.machine.manifest import Manifest
from gpuci.machine.upload import upload
from gpuci.project import git
from gpuci.providers.transport import Transport
from gpuci.results.model import TargetResult
from gpuci.toolchains.base import Support
from gpuci.util.tasks import Shared, task_group


@dataclass
class Machine:
    remote: Remote
    transport: Transport
    compilers: Compilers
    containers: Containers
    pool: GpuPool
    shared: Shared
    cores: int
    # The architecture of its GPUs, or the config's. The machines of one target can differ.
    arch: str | None
    info: TargetResult
    # The run's temporary folder.
    folder: str
    head: Checkout
    support: Support
    # A digest of gpuci's own files, since no compiler lists all of them.
    support_digest: str
    # The state of the host and its GPUs before any job, if the project's own commands run here.
    diagnostics: str | None = None
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def new_folder(self) -> str:
        return f"{self.folder}/job{next(self._numbers)}"


@asynccontextmanager
async def prepare_machine(
    connection: Connection,
    target: Target,
    project: Project,
    manifest: Manifest,
    info: TargetResult,
    *,
    tell: Callable[[str], None],
    finds_gpus: bool,
    has_containers: bool,
) -> AsyncIterator[Machine]:
    """Asks all its questions at once, since a distant target is slow to answer any."""
    transport, inputs = connection.transport, manifest.inputs
    remote, shared = Remote(connection), Shared()
    remote.sweep(removes=True)  # first, since what a killed run left may be on a GPU
    facts = remote.facts()
    containers = Containers(remote, shared, tell)
    compilers = Compilers(remote, transport, target, facts, containers, shared, info)

    async def masks() -> dict[str, str]:
        return (await facts).env

    try:
        for request in inputs.compilers:
            compilers.start_search(request)
        ours = inputs.shipped
        async with task_group() as group:
            theirs = (project.folder / name for name in manifest.to_send)
            sending = group.create_task(upload(remote, [*ours.values(), *theirs]))
            finding = finds_gpus and group.create_task(find_gpus(asker(remote), target, masks))
            known = await facts
            info.python = known.python_version
        gpus, sent = finding.result() if finding else [], sending.result()
        arch = _record_gpus(info, gpus, target, needs_arch=bool(inputs.compilers))

        support = Support(f"{known.folder}/gpuci", known.python)
        root, stem = str(project.folder), f"{known.folder}/head"
        if not transport.shares_files:
            root = os.path.normpath(f"{known.folder}/tree/{project_in_copy(project, manifest)}")
        entries = [{"path": support.path(name), **sent[path]} for name, path in ours.items()]
        entries += entries_of(project, manifest, root, sent)
        digests = "".join(sent[path]["digest"] for path in ours.values())
        pool = GpuPool(remote, target, gpus, info.warn, by_index=inputs.runs_in_tree)
        placed = remote.place([root, *own_folders(stem)], entries)
        machine = Machine(
            remote=remote,
            transport=transport,
            compilers=compilers,
            containers=containers,
            pool=pool,
            shared=shared,
            cores=known.cores,
            arch=arch,
            info=info,
            folder=known.folder,
            head=Checkout(project=project, manifest=manifest, root=root, stem=stem, placed=placed),
            support=support,
            support_digest=hashlib.sha256(digests.encode()).hexdigest(),
        )
        if has_containers:
            top = [git.top_level(project.folder) or root] if transport.shares_files else []
            containers.folders.set_result(Folders(root, [known.folder, *top]))
        await _look_after_gpus(machine, target)
        yield machine
    finally:
        await shared.close()


async def _look_after_gpus(machine: Machine, target: Target) -> None:
    pool = machine.pool
    if pool.gpus and target.tuning:
        await tune(machine.remote, pool, target.tuning, machine.info.warn)
    if machine.head.manifest.inputs.runs_in_tree:
        machine.diagnostics, _ = await asyncio.gather(pool.diagnostics(), pool.avoid_full())
    elif len(pool.gpus) > 1:
        await pool.avoid_full(unless_all_are=True)  # a kernel may well fit in what is left
    machine.shared.start("watch", pool.watch)


def _record_gpus(
    info: TargetResult, gpus: Sequence[Gpu], target: Target, needs_arch: bool
) -> str | None:
    """Returns the architecture to build for."""
    if not gpus:
        return target.arch
    first = gpus[0]
    arch = target.arch or first.arch
    if not info.gpu:
        info.gpu, info.gpu_count, info.driver, info.arch = first.name, len(gpus), first.driver, arch
    elif info.gpu != first.name:
        info.warn(f"some jobs ran on {first.name}, not {info.gpu}. Set `gpu` to keep to one kind")
    if needs_arch and not arch:
        raise TargetError(
            f"driver {first.driver} does not tell the GPU's architecture. "
            "Set `arch` on this target, as in sm_80."
        )
    return arch
