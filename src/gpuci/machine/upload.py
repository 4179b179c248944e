"""Sends files by content hash, and only those that the target lacks."""

import asyncio
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gpuci.errors import TargetError
from gpuci.machine.client import Remote
from gpuci.util.tasks import gather
from gpuci.worker.wire import CHUNK_BYTES, Message

# Enough to fill a long link, while memory stays bounded and heartbeats get through.
_CHUNKS_IN_FLIGHT = 64
# The reply must fit in one line.
_DIGESTS_A_REQUEST = 10_000
_TRIES = 5


async def upload(remote: Remote, paths: Iterable[Path]) -> dict[Path, Message]:
    """Returns, for each file, what the worker needs to place a copy of it."""
    files, entries = list(paths), dict[Path, Message]()
    # Files can change meanwhile: one may be this run's own report or log.
    for _ in range(_TRIES):
        entries |= (described := await asyncio.to_thread(_describe, files))
        changed = await _send(remote, described)
        if not (files := [path for path, entry in described.items() if entry["digest"] in changed]):
            return entries
    raise TargetError(f"{files[0]} keeps changing while it is sent. Have git ignore it")


async def _send(remote: Remote, entries: Mapping[Path, Message]) -> set[str]:
    """Returns the digests of the files that changed meanwhile."""
    sources = {entry["digest"]: path for path, entry in entries.items()}
    digests, lacking = list(sources), set[str]()
    starts = range(0, len(digests), _DIGESTS_A_REQUEST)
    for reply in [remote.lacking(digests[at : at + _DIGESTS_A_REQUEST]) for at in starts]:
        lacking |= await reply
    chunks = _chunks({digest: path for digest, path in sources.items() if digest in lacking})

    changed = set()

    async def send() -> None:
        for digest, chunk, is_last in chunks:
            if not await remote.put(digest, chunk, is_last):
                changed.add(digest)

    await gather(send() for _ in range(_CHUNKS_IN_FLIGHT if lacking else 0))
    return changed


def _describe(files: Iterable[Path]) -> dict[Path, Message]:
    entries = {}
    for path in files:
        with path.open("rb") as file:
            entries[path] = {
                "digest": hashlib.file_digest(file, "sha256").hexdigest(),
                "executable": os.access(path, os.X_OK),
                # make and autotools decide by this time what to rebuild.
                "mtime_ns": os.fstat(file.fileno()).st_mtime_ns,
            }
    return entries


def _chunks(sources: Mapping[str, Path]) -> Iterator[tuple[str, bytes, bool]]:
    for digest, path in sources.items():
        with path.open("rb") as file:
            while len(chunk := file.read(CHUNK_BYTES)) == CHUNK_BYTES:
                yield digest, chunk, False
            yield digest, chunk, True
