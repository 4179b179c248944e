"""The target's cache folder, and its files by content hash, so that each is uploaded once."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Iterator

_LIMIT_BYTES = 2 << 30
# Another run may have just found a file here, and be about to use it.
_GRACE_SECONDS = 3600


def cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("GPUCI_CACHE_DIR") or Path(cache, "gpuci")).absolute()


def by_last_use(folder: Path) -> list[tuple[float, int, Path]]:
    """The time, size and path of every file below the folder, the oldest first."""
    entries = []
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(OSError):  # another run may be removing files
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
    return sorted(entries)


def size_of(folder: Path) -> int:
    return sum(size for _, size, _ in by_last_use(folder))


@contextlib.contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A hidden file to fill and then rename to `path`, so that no run reads half a file."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(prefix=".", dir=path.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


class Store:
    def __init__(self, scratch: Path) -> None:
        self._incoming = scratch / "incoming"
        self._incoming.mkdir()
        self.folder = cache_folder() / "store"
        self._grown = False

    def lacking(self, digests: list[str]) -> list[str]:
        return [digest for digest in digests if not self._has(digest)]

    def receive(self, digest: str, chunk: bytes, last: bool) -> bool:
        """Returns False if the file has changed since it was hashed."""
        with (self._incoming / digest).open("ab") as file:
            file.write(chunk)
        if not last:
            return True
        if hash_file(self._incoming / digest) != digest:
            (self._incoming / digest).unlink()
            return False
        self._grown = True
        # The store only saves time, so a read-only or full home folder must not stop a run.
        with contextlib.suppress(OSError), draft_beside(self.folder / digest) as draft:
            shutil.copyfile(self._incoming / digest, draft)
            draft.replace(self.folder / digest)
        return True

    def path(self, digest: str) -> Path:
        fresh = self._incoming / digest
        return fresh if fresh.exists() else self.folder / digest

    def trim(self, limit: int = _LIMIT_BYTES) -> None:
        """Removes the files that were used longest ago."""
        if not self._grown:
            return
        self._grown = False
        with contextlib.suppress(OSError):
            for used, size, path in reversed(by_last_use(self.folder)):
                limit -= size
                if limit < 0 and time.time() - used > _GRACE_SECONDS:
                    path.unlink()

    def _has(self, digest: str) -> bool:
        path = self.folder / digest
        try:
            os.utime(path)
            return hash_file(path) == digest
        except OSError:
            return False


def hash_file(path: str | Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
