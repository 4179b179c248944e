"""Finds what earlier builds left in a project whose .gitignore does not cover it."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from gpuci.project import git
from gpuci.worker.footprint import is_built

_CMAKE_CACHE = "CMakeCache.txt"


def products(folder: Path, files: Iterable[str], wanted: Collection[str]) -> set[str]:
    """The objects, libraries, programs and CMake build folders that git does not track."""
    tracked = git.ask(folder, "ls-files", "-z", "--recurse-submodules").split("\0")
    untracked = set(files).difference(tracked, wanted)
    caches = {name for name in untracked if os.path.basename(name) == _CMAKE_CACHE}
    # A build in a source folder shares it with new sources.
    builds = tuple(
        name.removesuffix(_CMAKE_CACHE)
        for name in caches
        if not (folder / name).with_name("CMakeLists.txt").exists()
    )
    return caches | {
        name for name in untracked if name.startswith(builds) or is_built(folder / name)
    }
