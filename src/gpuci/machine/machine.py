"""A target that is ready for jobs: connected, probed, and holding the files."""

import asyncio
import hashlib
import itertools
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gpuci import shipped
from gpuci.config.load import Project
from gpuci.config.targets import Target
from gpuci.devices.gpu import Gpu
from gpuci.engine.tracker import JobTracker
from gpuci.errors import TargetError
from gpuci.jobs.job import CompiledJob, Job
from gpuci.machine.client import Remote, Reply, StepResult, Transcript
from gpuci.machine.compilers import Compilers
from gpuci.machine.connection import Connection
from gpuci.machine.containers import Containers, Folders
from gpuci.machine.gpus.discover import asker, find_gpus
from gpuci.machine.gpus.health import GpuPool
from gpuci.machine.gpus.tuning import tune
from gpuci.machine.manifest import Manifest
from gpuci.machine.paths import working_folder
from gpuci.machine.upload import upload
from gpuci.project import git
from gpuci.providers.transport import Transport
from gpuci.results.model import TargetResult
from gpuci.suites.plan import SuiteJob
from gpuci.toolchains.base import Support
from gpuci.toolchains.flags import values
from gpuci.util.tasks import Shared, task_group
from gpuci.worker.wire import Message

if TYPE_CHECKING:
    from gpuci.compare.own_code import Witness


@dataclass
class Machine:
    remote: Remote
    transport: Transport
    compilers: Compilers
    containers: Containers
    pool: GpuPool
    shared: Shared
    cores: int
    # Its GPUs' or the config's. A target's machines can differ.
    arch: str | None
    info: TargetResult
    project: Project
    manifest: Manifest
    # The run's temporary folder, and the project's folder as the target sees it.
    folder: str
    root: str
    support: Support
    # Of gpuci's own files, some of which no compiler lists.
    support_digest: str
    files_placed: Reply[None]
    # gpuci's own sources, each built once for all the jobs that need it, by the object's path.
    support_builds: dict[str, tuple[Reply[StepResult], Transcript]] = field(default_factory=dict)
    comparing_on_cpu: asyncio.Lock = field(default_factory=asyncio.Lock)
    # With --base: the same machine with the base's files, or why those could not be sent.
    base: "Machine | str | None" = None
    side: str = "head"
    # The base's alone: variables and mounts that lead to its files, and what watches its commands.
    env: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[str] = ()
    witness: "Witness | None" = None
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    @property
    def scratch(self) -> str:
        """TMPDIR for suites. They share it, since frameworks keep compiled kernels there."""
        return f"{self.folder}/{self.side}-tmp"

    @property
    def prefix(self) -> str:
        """Where suites install what they build."""
        return f"{self.folder}/{self.side}-prefix"

    def new_folder(self) -> str:
        return f"{self.folder}/job{next(self._numbers)}"


@asynccontextmanager
async def prepare_machine(
    connection: Connection,
    project: Project,
    manifest: Manifest,
    jobs: Sequence[Job],
    info: TargetResult,
    tracker: JobTracker,
) -> AsyncIterator[Machine]:
    """Asks all its questions at once, since a distant target is slow to answer any."""
    target, transport = jobs[0].target, connection.transport
    remote, shared = Remote(connection), Shared()
    remote.sweep(removes=True)  # first, since what a killed run left may be on a GPU
    facts = remote.facts()
    containers = Containers(remote, shared, lambda text: tracker.tell(f"{info.name}: {text}"))
    compilers = Compilers(remote, transport, facts, containers, shared)
    has_suites = any(isinstance(job, SuiteJob) for job in jobs)

    async def masks() -> dict[str, str]:
        return (await facts).env

    try:
        for job in jobs:
            if isinstance(job, CompiledJob):
                compilers.for_job(job)
        ours = shipped.suite_files() if has_suites else shipped.support_files()
        needs_gpu = target.device == "gpu" and any(job.needs_gpus_known for job in jobs)
        async with task_group() as group:
            theirs = (project.folder / name for name in manifest.to_send)
            sending = group.create_task(upload(remote, [*ours.values(), *theirs]))
            finding = needs_gpu and group.create_task(find_gpus(asker(remote), target, masks))
            known = await facts
            info.python = known.python_version
        gpus, sent = finding.result() if finding else [], sending.result()
        arch = _record_gpus(info, gpus, target, needs_arch=not has_suites)

        support = Support(f"{known.folder}/gpuci", known.python)
        root = str(project.folder)
        if not transport.shares_files:
            root = f"{known.folder}/tree/{project_in_copy(project, manifest, jobs)}"
            root = os.path.normpath(root)
        entries = [{"path": support.path(name), **sent[path]} for name, path in ours.items()]
        entries += entries_of(
            project, manifest, root, sent, has_suites and not transport.shares_files
        )
        digests = "".join(sent[path]["digest"] for path in ours.values())
        machine = Machine(
            remote=remote,
            transport=transport,
            compilers=compilers,
            containers=containers,
            pool=GpuPool(remote, target, gpus, info.warn, by_index=has_suites),
            shared=shared,
            cores=known.cores,
            arch=arch,
            info=info,
            project=project,
            manifest=manifest,
            folder=known.folder,
            root=root,
            support=support,
            support_digest=hashlib.sha256(digests.encode()).hexdigest(),
            files_placed=remote.place([root, *side_folders(known.folder, "head")], entries),
        )
        if any(job.container for job in jobs):
            checkout = [git.top_level(project.folder) or root] if transport.shares_files else []
            containers.folders.set_result(Folders(root, [known.folder, *checkout]))
        await _look_after_gpus(machine, target, tracker, has_suites)
        yield machine
        for loss in await machine.pool.unnoticed_losses() if has_suites else ():
            error = f"target {info.name}: {loss}. Jobs may have run without it"
            tracker.result.errors = [*(tracker.result.errors or ()), error]
    finally:
        await shared.close()


def side_folders(folder: str, side: str) -> list[str]:
    return [f"{folder}/{side}-{name}" for name in ("tmp", "prefix")]


def entries_of(
    project: Project, manifest: Manifest, root: str, sent: Mapping[Path, Message], has_links: bool
) -> list[Message]:
    files = [{"path": f"{root}/{name}", **sent[project.folder / name]} for name in manifest.to_send]
    links = manifest.tree.links if has_links else {}
    return files + [{"path": f"{root}/{name}", "link": link} for name, link in links.items()]


async def _look_after_gpus(
    machine: Machine, target: Target, tracker: JobTracker, has_suites: bool
) -> None:
    pool, info = machine.pool, machine.info
    if pool.gpus and target.tuning:
        await tune(machine.remote, pool, target.tuning, info.warn)
    if has_suites:
        state, _ = await asyncio.gather(pool.diagnostics(), pool.avoid_full())
        log = tracker.other_log(f"{info.name}-diagnostics")
        log.write(state.encode())
        info.log = str(log.path)
    elif len(pool.gpus) > 1:
        await pool.avoid_full(unless_all_are=True)  # a kernel may well fit in what is left
    machine.shared.start("watch", pool.watch)


def project_in_copy(project: Project, manifest: Manifest, jobs: Sequence[Job]) -> str:
    flags = (job.flags for job in jobs if isinstance(job, CompiledJob))
    searched = {path for each in flags for path in values(each, "-I", "-isystem", "-L")}
    return working_folder(project.folder, [*manifest.to_send, *searched])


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
