"""A target that is ready for jobs: connected, probed, and holding the files."""

import asyncio
import hashlib
import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from gpuci import shipped
from gpuci.config.load import Project
from gpuci.config.targets import Target
from gpuci.devices.gpu import Gpu
from gpuci.engine.compilers import Compilers
from gpuci.engine.connection import Connection
from gpuci.engine.gpus import find_gpus
from gpuci.engine.manifest import Manifest
from gpuci.engine.remote import Ending, Remote, Reply, Transcript
from gpuci.engine.tasks import task_group
from gpuci.engine.upload import upload
from gpuci.errors import TargetError
from gpuci.plan.jobs import Job, RunJob
from gpuci.plan.layout import working_folder
from gpuci.results.model import TargetResult
from gpuci.toolchains.base import Support
from gpuci.toolchains.flags import values


@dataclass
class Machine:
    remote: Remote
    compilers: Compilers
    gpus: list[Gpu]
    cores: int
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
    support_builds: dict[str, tuple[Reply[Ending], Transcript]] = field(default_factory=dict)
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def new_folder(self) -> str:
        return f"{self.folder}/job{next(self._numbers)}"


@asynccontextmanager
async def prepare_machine(
    connection: Connection,
    project: Project,
    manifest: Manifest,
    jobs: Sequence[Job],
    info: TargetResult,
) -> AsyncIterator[Machine]:
    """Asks all its questions at once, since a distant target is slow to answer any."""
    target, transport = jobs[0].target, connection.transport
    remote = Remote(connection)
    facts = remote.facts()
    compilers = Compilers(remote, target, transport, facts)
    try:
        for job in jobs:
            compilers.for_job(job)
        ours = shipped.support_files()
        needs_gpu = target.device == "gpu" and any(isinstance(job, RunJob) for job in jobs)
        async with task_group() as group:
            theirs = (project.folder / name for name in manifest.to_send)
            sending = group.create_task(upload(remote, [*ours.values(), *theirs]))
            finding = group.create_task(find_gpus(remote, target, facts)) if needs_gpu else None
            known = await facts
            info.python = known.python_version
        gpus, sent = finding.result() if finding else [], sending.result()
        _record_gpus(info, gpus, target)

        support = Support(f"{known.folder}/gpuci", known.python)
        root = str(project.folder)
        if not transport.shares_files:
            root = f"{known.folder}/tree/{_project_in_copy(project, manifest, jobs)}"
        files = {support.path(name): path for name, path in ours.items()}
        files |= {f"{root}/{name}": project.folder / name for name in manifest.to_send}
        entries = [{"path": there, **sent[here]} for there, here in files.items()]
        digests = "".join(sent[path]["digest"] for path in ours.values())
        yield Machine(
            remote=remote,
            compilers=compilers,
            gpus=gpus,
            cores=known.cores,
            info=info,
            project=project,
            manifest=manifest,
            folder=known.folder,
            root=root,
            support=support,
            support_digest=hashlib.sha256(digests.encode()).hexdigest(),
            files_placed=remote.place([root], entries),
        )
    finally:
        for search in compilers.searches.values():
            search.cancel()
        await asyncio.gather(*compilers.searches.values(), return_exceptions=True)


def _project_in_copy(project: Project, manifest: Manifest, jobs: Sequence[Job]) -> str:
    searched = {path for job in jobs for path in values(job.flags, "-I", "-isystem", "-L")}
    return working_folder(project.folder, [*manifest.to_send, *searched])


def _record_gpus(info: TargetResult, gpus: Sequence[Gpu], target: Target) -> None:
    if not gpus:
        return
    info.gpu, info.gpu_count, info.driver = gpus[0].name, len(gpus), gpus[0].driver
    info.arch = target.arch or gpus[0].arch
    if not info.arch:
        raise TargetError(
            f"driver {info.driver} does not tell the GPU's architecture. "
            "Set `arch` on this target, as in sm_80."
        )
