"""Finds the objects, libraries and programs in a copy of the project."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterator

# Where CMake, autoconf and Meson compile the programs with which they test a compiler.
# CMake names one such folder after its version, and each of the project's targets NAME.dir.
TRIAL = re.compile(
    r"/CMakeFiles/(CMakeScratch|CMakeTmp|Check\w+|\d+\.\d+\.[^/]*(?<!\.dir))/"
    r"|/conftest\.|/meson-private/"
)
_ARCHIVE = b"!<arch>"
_STARTS = (b"\x7fELF", _ARCHIVE, b"\x50\xed\x55\xba", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")
# Installed packages, whose device code the build did not compile.
_OTHERS = ("site-packages", "dist-packages", "conda-meta", "node_modules")
_GPU_MACHINES = (b"\xbe\x00", b"\xe0\x00")
_PROGRAM_OR_LIBRARY = (b"\x02\x00", b"\x03\x00")


def backdate(tree: str) -> None:
    """Has the build make again what an earlier one left, perhaps for another architecture."""
    for path in _built_files(tree, 0):
        os.utime(path, (1, 1))


def made_since(start_ns: int, tree: str) -> set[str]:
    """By their paths from the current folder."""
    return {os.path.relpath(path) for path in _built_files(tree, start_ns)}


def is_linked(path: str) -> bool:
    """Whether it is a program or a library."""
    start = _start_of(path)
    is_for_host = start[18:20] not in _GPU_MACHINES
    return start.startswith(_ARCHIVE) or (start[16:18] in _PROGRAM_OR_LIBRARY and is_for_host)


def _built_files(tree: str, since_ns: int) -> Iterator[Path]:
    for parent, folders, names in os.walk(tree):
        folders[:] = [name for name in folders if name not in _OTHERS]
        for path in (Path(parent, name) for name in names):
            if path.is_symlink() or not path.is_file() or TRIAL.search(str(path)):
                continue
            if path.stat().st_mtime_ns >= since_ns and _start_of(str(path)).startswith(_STARTS):
                yield path


def _start_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(32)
