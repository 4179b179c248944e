"""Sends files by content hash, and only those that the target lacks."""

import asyncio
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gpuci.engine.remote import Remote
from gpuci.engine.tasks import gather
from gpuci.worker.wire import CHUNK_BYTES, Message

# Enough to fill a long link, while memory stays bounded and heartbeats get through.
_CHUNKS_IN_FLIGHT = 64
# The reply must fit in one line.
_DIGESTS_A_REQUEST = 10_000


async def upload(remote: Remote, files: Iterable[Path]) -> dict[Path, Message]:
    """Returns, for each file, what the worker needs to place a copy of it."""
    entries = await asyncio.to_thread(lambda: {path: _describe(path) for path in files})
    sources = {entry["digest"]: path for path, entry in entries.items()}
    digests, lacking = list(sources), set[str]()
    starts = range(0, len(digests), _DIGESTS_A_REQUEST)
    for reply in [remote.lacking(digests[at : at + _DIGESTS_A_REQUEST]) for at in starts]:
        lacking |= await reply
    chunks = _chunks({digest: path for digest, path in sources.items() if digest in lacking})

    async def send() -> None:
        for chunk in chunks:
            await remote.put(*chunk)

    await gather(send() for _ in range(_CHUNKS_IN_FLIGHT if lacking else 0))
    return entries


def _describe(path: Path) -> Message:
    with path.open("rb") as file:
        return {
            "digest": hashlib.file_digest(file, "sha256").hexdigest(),
            "executable": os.access(path, os.X_OK),
            # make and autotools go by it.
            "mtime_ns": os.fstat(file.fileno()).st_mtime_ns,
        }


def _chunks(sources: Mapping[str, Path]) -> Iterator[tuple[str, bytes, bool]]:
    for digest, path in sources.items():
        with path.open("rb") as file:
            last = False
            while not last:
                chunk = file.read(CHUNK_BYTES)
                last = len(chunk) < CHUNK_BYTES
                yield digest, chunk, last
