"""Locks on GPUs and their slots, which hold across all gpuci processes and users on a host."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
from pathlib import Path
from typing import Iterable


class Lock:
    """An flock, so the kernel releases it however its holder dies."""

    def __init__(self, name: str, shared: bool = False) -> None:
        self._path = os.path.join(_folder(), "gpuci-" + re.sub(r"[^\w-]", "_", name) + ".lock")
        self._mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        self._descriptor = -1

    def fileno(self) -> int:
        return self._descriptor

    def try_acquire(self) -> bool:
        try:
            self._descriptor = self._open()
        except (FileExistsError, FileNotFoundError):
            if os.path.isdir(os.path.dirname(self._path)):
                return False  # another process created or removed it just now
            raise
        if self._lock(self._mode):
            return True
        self.close()
        return False

    def release(self) -> None:
        if self._lock(fcntl.LOCK_EX):  # succeeds only if nobody shares the lock
            with contextlib.suppress(OSError):  # it may be another user's
                os.unlink(self._path)
        self.close()

    def close(self) -> None:
        """Closes this process's copy. A forked child goes on holding the lock."""
        os.close(self._descriptor)

    def _lock(self, mode: int) -> bool:
        with contextlib.suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(self._descriptor, mode | fcntl.LOCK_NB)
            # The last holder may have removed the file since it was opened.
            return os.path.samestat(os.fstat(self._descriptor), os.stat(self._path))
        return False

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


def take_all(locks: list[Lock]) -> bool:
    for count, lock in enumerate(locks):
        if not lock.try_acquire():
            release_all(locks[:count])
            return False
    return True


def release_all(locks: list[Lock]) -> None:
    while locks:
        locks.pop().release()


def remove_unheld() -> None:
    """Removes the files of locks whose holders were killed."""
    for path in Path(_folder()).glob("gpuci-*.lock"):
        with contextlib.suppress(OSError):
            if (lock := Lock(path.stem.partition("-")[2])).try_acquire():
                lock.release()


def take_slot(gpu: str, slots: int, among: Iterable[int] | None = None) -> list[Lock]:
    """Locks one of a GPU's slots, or returns no locks. With `slots=1`, locks the whole GPU."""
    whole = Lock(gpu, shared=slots > 1)
    if not whole.try_acquire():
        return []
    if slots == 1:
        return [whole]
    for number in range(slots) if among is None else among:
        slot = Lock(f"{gpu}-slot{number}")
        if slot.try_acquire():
            return [whole, slot]
    whole.release()
    return []


def _folder() -> str:
    # Not TMPDIR, which differs between users.
    return os.environ.get("GPUCI_LOCK_DIR", "/tmp")
