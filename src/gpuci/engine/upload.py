"""Sends files by content hash, and only those that the target lacks."""

import asyncio
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gpuci import limits
from gpuci.config.load import Project
from gpuci.engine.remote import Remote
from gpuci.engine.tasks import gather
from gpuci.errors import GpuciError, TargetError
from gpuci.plan.jobs import Job
from gpuci.project.files import expand
from gpuci.project.includes import IncludeScanner
from gpuci.toolchains.flags import linker_inputs, values
from gpuci.worker.wire import CHUNK_BYTES

# Enough to fill a long link, while memory stays bounded and heartbeats get through.
_CHUNKS_IN_FLIGHT = 64


def files_needed(project: Project, jobs: Sequence[Job]) -> list[str]:
    """What these jobs read, relative to the project. Refuses too much before sending any."""
    scanner = IncludeScanner(project.folder)
    try:
        needed = set(expand(project.config.include, project.folder))
    except GpuciError as error:
        raise TargetError(f"{project.locate('include')}: {error}") from None
    for job in jobs:
        search_path = values(job.flags, "-I", "-isystem")
        forced = [
            os.path.join(place, name)
            for name in values(job.flags, "-include")
            for place in ("", *search_path)
        ]
        libraries = [
            f"{folder}/lib{name}{suffix}"
            for folder in values(job.flags, "-L")
            for name in values(job.flags, "-l")
            for suffix in (".a", ".so")
        ]
        roots = [job.file, *job.settings.sources, *forced, *libraries, *linker_inputs(job.flags)]
        needed |= scanner.closure(roots, search_path, job.flags)
        needed.update(job.settings.data)
    sizes = {path: (project.folder / path).stat().st_size for path in needed}
    _refuse_too_much(sizes)
    return sorted(needed)


def _refuse_too_much(sizes: Mapping[str, int]) -> None:
    total = sum(sizes.values())
    if len(sizes) > limits.UPLOAD_FILES or total > limits.UPLOAD_BYTES:
        raise TargetError(
            f"this would send {len(sizes):,} files and {limits.describe_bytes(total)}, and the "
            f"limits are {limits.UPLOAD_FILES:,} and {limits.describe_bytes(limits.UPLOAD_BYTES)}. "
            f"The largest is {max(sizes, key=sizes.__getitem__)}. "
            "Keep large data on the target, and give its path in `args` or `env`."
        )


async def upload(remote: Remote, files: Mapping[str, Path], folders: Sequence[str]) -> None:
    """`files` maps each path on the target to its source here."""
    digests = await asyncio.to_thread(lambda: {path: _digest(path) for path in files.values()})
    sources = {digest: path for path, digest in digests.items()}
    lacking = await remote.lacking(list(sources))
    chunks = _chunks({digest: path for digest, path in sources.items() if digest in lacking})

    async def send() -> None:
        for chunk in chunks:
            await remote.put(*chunk)

    await gather(send() for _ in range(_CHUNKS_IN_FLIGHT))
    entries = [
        {"path": there, "digest": digests[here], "executable": os.access(here, os.X_OK)}
        for there, here in files.items()
    ]
    await remote.place(folders, entries)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _chunks(sources: Mapping[str, Path]) -> Iterator[tuple[str, bytes, bool]]:
    for digest, path in sources.items():
        with path.open("rb") as file:
            last = False
            while not last:
                chunk = file.read(CHUNK_BYTES)
                last = len(chunk) < CHUNK_BYTES
                yield digest, chunk, last
