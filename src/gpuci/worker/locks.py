"""GPU locks, which hold across all gpuci processes and users on a host."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re


class Lock:
    """An flock, so the kernel releases it however its holder dies."""

    def __init__(self, name: str) -> None:
        # Not TMPDIR, which differs between users.
        folder = os.environ.get("GPUCI_LOCK_DIR", "/tmp")
        self._path = os.path.join(folder, "gpuci-" + re.sub(r"[^\w-]", "_", name) + ".lock")
        self._descriptor = -1

    def try_acquire(self) -> bool:
        try:
            self._descriptor = self._open()
        except (FileExistsError, FileNotFoundError):
            if os.path.isdir(os.path.dirname(self._path)):
                return False  # another process created or removed it just now
            raise
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file since it was opened.
            if os.path.samestat(os.fstat(self._descriptor), os.stat(self._path)):
                return True
        os.close(self._descriptor)
        return False

    def release(self) -> None:
        with contextlib.suppress(OSError):  # it may be another user's
            os.unlink(self._path)
        os.close(self._descriptor)

    def _open(self) -> int:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        # In /tmp, Linux refuses O_CREAT on a file that another user owns.
        if os.path.lexists(self._path):
            return os.open(self._path, flags)
        umask = os.umask(0)
        try:
            return os.open(self._path, flags | os.O_CREAT | os.O_EXCL, 0o444)
        finally:
            os.umask(umask)
