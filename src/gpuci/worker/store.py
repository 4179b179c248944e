"""Files by content hash, kept between runs so that each is uploaded once."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import time
from pathlib import Path

_LIMIT_BYTES = 2 << 30
# Another run may have just found a file here, and be about to use it.
_GRACE_SECONDS = 3600


def cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("GPUCI_CACHE_DIR") or Path(cache, "gpuci")).absolute()


class Store:
    def __init__(self, scratch: Path) -> None:
        self._incoming = scratch / "incoming"
        self._incoming.mkdir()
        self._folder = cache_folder() / "store"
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
        partial = self._folder / f"{digest}.{os.getpid()}"
        # The store only saves time, so a read-only or full home folder must not stop a run.
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                shutil.copyfile(self._incoming / digest, partial)
                partial.replace(self._folder / digest)
            finally:
                partial.unlink(missing_ok=True)
        return True

    def path(self, digest: str) -> Path:
        fresh = self._incoming / digest
        return fresh if fresh.exists() else self._folder / digest

    def trim(self, limit: int = _LIMIT_BYTES) -> None:
        """Removes the files that were used longest ago."""
        if not self._grown:
            return
        self._grown = False
        with contextlib.suppress(OSError):
            entries = [(path.stat(), path) for path in self._folder.iterdir()]
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                limit -= status.st_size
                if limit < 0 and time.time() - status.st_mtime > _GRACE_SECONDS:
                    path.unlink()

    def size(self) -> int:
        return sum(path.stat().st_size for path in self._folder.glob("*"))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _has(self, digest: str) -> bool:
        path = self._folder / digest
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
