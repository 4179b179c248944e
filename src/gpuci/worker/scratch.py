"""A run's temporary folders. Each is locked while in use, so an unlocked one is a leftover."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterator

# This run's named folders, and the descriptors that lock them.
named: dict[Path, int] = {}


def new_path() -> Path:
    return _parent() / f"{_prefix()}{os.urandom(4).hex()}"


def create_named(name: str) -> str:
    """A folder that has the same path in each run, unless another job is using that path."""
    attempt = 0
    while True:
        digest = hashlib.sha256(ascii([os.geteuid(), name, attempt]).encode()).hexdigest()
        folder, attempt = _parent() / f"{_prefix()}{digest[:8]}", attempt + 1
        with contextlib.suppress(FileExistsError):
            named[folder] = create(folder)
            return str(folder)


def create(folder: Path) -> int:
    """Returns the descriptor that holds the folder's lock."""
    while True:  # until it is locked, another run may take it for a leftover
        folder.mkdir(mode=0o700)
        with contextlib.suppress(FileNotFoundError):
            descriptor = os.open(folder, os.O_RDONLY)
            with contextlib.suppress(OSError):  # where there are no locks, nobody sweeps it
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            if folder.exists():
                return descriptor
            os.close(descriptor)


@contextlib.contextmanager
def temporary(folder: Path | None = None) -> Iterator[Path]:
    descriptor = create(folder := folder or new_path())
    try:
        yield folder
    finally:
        remove(folder)
        os.close(descriptor)


def remove(folder: Path) -> bool:
    if folder in named:
        # The moment that its path is free, another run may take it.
        with contextlib.suppress(OSError):
            lock = named.pop(folder)
            is_gone = remove(folder.rename(new_path()))
            os.close(lock)
            return is_gone
        return False
    shutil.rmtree(folder, ignore_errors=True)
    # A program may have left folders that even their owner cannot enter.
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                with contextlib.suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
    return not folder.exists()


def abandoned() -> Iterator[Path]:
    """This user's abandoned folders on this host. Each stays locked until the next is yielded."""
    for folder in _parent().glob(_prefix() + "[0-9a-f]" * 8):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = os.fstat(descriptor)
                if held.st_uid == os.geteuid() and os.path.samestat(held, folder.lstat()):
                    yield folder
            finally:
                os.close(descriptor)


def _parent() -> Path:
    return Path(tempfile.gettempdir()).resolve()


def _prefix() -> str:
    """Hosts may share a temporary folder, and not see each other's locks."""
    return f"gpuci-{hashlib.sha256(os.fsencode(os.uname().nodename)).hexdigest()[:6]}-"
