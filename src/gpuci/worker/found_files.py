"""Finds the files that a job left. Symbolic links are followed, but each folder is read once."""

from __future__ import annotations

import fnmatch
import os
from typing import Iterator

_NANOSECONDS = 10**9


def find(pattern: str, cwd: str) -> list[str]:
    """`**` is any number of folders, and a folder stands for all that is in it."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    by_real_path: dict[str, str] = {}
    for path in _matches("/" if pattern.startswith("/") else cwd, parts, set()):
        by_real_path.setdefault(os.path.join(*_real_folder_and_name(path)), path)
    return sorted(by_real_path.values())


def _real_folder_and_name(path: str) -> tuple[str, str]:
    # libx.so and libx.so.1 are both wanted, though one is a link to the other.
    folder, name = os.path.split(path)
    return os.path.realpath(folder), name


def _matches(path: str, parts: list[str], seen: set[tuple[str, int]]) -> Iterator[str]:
    if not os.path.isdir(path):
        if parts in ([], ["**"]) and os.path.isfile(path):
            yield path
        return
    first, *rest = parts = parts or ["**"]
    if first == "**":
        state = (os.path.realpath(path), len(parts))
        if state in seen:
            return
        seen.add(state)
        if rest:
            yield from _matches(path, rest, seen)
        for name in _names(path, "*"):
            yield from _matches(os.path.join(path, name), parts, seen)
        return
    for name in [first] if os.path.lexists(os.path.join(path, first)) else _names(path, first):
        yield from _matches(os.path.join(path, name), rest, seen)


def _names(folder: str, pattern: str) -> list[str]:
    """As in a shell, only a dot matches a leading dot."""
    try:
        names = sorted(fnmatch.filter(os.listdir(folder), pattern))
    except OSError:
        return []
    return [name for name in names if name[0] != "." or pattern[0] == "."]


class Since:
    """Recognises the files that were written after this object was made."""

    def __init__(self, marker: str, existing: list[str]) -> None:
        # By the file system's clock, which lags the one that Python reads.
        self._start = os.stat(marker).st_mtime_ns
        self._before = {_signature(path) for path in existing}

    def is_new(self, path: str) -> bool:
        signature = _signature(path)
        if not signature or signature in self._before:
            return False
        written = signature[0]
        # Some file systems keep whole seconds.
        return written >= self._start - (0 if written % _NANOSECONDS else _NANOSECONDS)


class Changed:
    """Recognises the files that changed after this object was made, or after `marker` was."""

    def __init__(self, marker: str, existing: list[str]) -> None:
        os.close(os.open(marker, os.O_CREAT | os.O_RDONLY, 0o600))
        self._start = os.stat(marker).st_mtime_ns
        self._before = {_signature(path) for path in existing}

    def is_new(self, path: str) -> bool:
        signature = _signature(path)
        if not signature or signature not in self._before:
            return True
        # An uploaded file can have the same ctime as the marker, but it keeps its older mtime.
        modified, changed = signature[:2]
        return changed > self._start or min(modified, changed) >= self._start


def _signature(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
