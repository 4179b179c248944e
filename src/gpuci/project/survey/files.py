"""The project's own files, without the other people's code that it keeps."""

import functools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from gpuci.archs import Language
from gpuci.project import git

_VENDORED = re.compile(
    r"(?:^|/)(?:(?:third|3rd)[-_]?party|extern(?:als?)?|vendor(?:ed)?|_?deps|dependencies"
    r"|submodules|subprojects|node_modules|site-packages|CMakeFiles|\.[^/]+)/",
    re.IGNORECASE,
)
_GPU_NAME = re.compile("cu|hip|rocm|gpu|kernel|device", re.IGNORECASE)
_CXX = (".cpp", ".cc", ".cxx", ".cuh", ".hpp", ".h")
# These keep a survey quick, however large the tree.
_MOST_BYTES, _MOST_SCANNED, _MOST_WALKED = 1 << 19, 2000, 200_000


class Files:
    """Paths are from the project's folder, which is itself the empty path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        listed = git.unignored(folder) if folder.is_dir() else []
        everything = islice(_walk(folder), _MOST_WALKED) if listed is None else listed
        # A name with a line break or undecodable bytes could not be written in a config.
        self.every = frozenset(filter(str.isprintable, everything))
        own = (path for path in self.every if not _VENDORED.search(path))
        self.own = sorted(own, key=lambda path: (path.count("/"), path))
        self._by_ending: dict[tuple[str, ...], list[str]] = {}
        self.read = functools.cache(self._read)

    def __contains__(self, path: str) -> bool:
        return path in self.every and os.path.isfile(self.folder / path)

    def first(self, folder: str, *names: str) -> str | None:
        return next((path for name in names if (path := join(folder, name)) in self), None)

    def under(self, folder: str, *endings: str) -> list[str]:
        start = folder and f"{folder}/"
        if endings not in self._by_ending:
            self._by_ending[endings] = [path for path in self.own if path.endswith(endings)]
        return [path for path in self._by_ending[endings] if path.startswith(start)]

    @functools.cached_property
    def kernel_files(self) -> list[str]:
        return [path for path in self.under("", ".cu", ".hip") if path in self]

    @functools.cached_property
    def gpu_sources(self) -> dict[str, Language]:
        """Kernels are also written in C++ files, as is usual for HIP."""
        others = sorted(self.under("", *_CXX), key=lambda path: not _GPU_NAME.search(path))
        found = [path for path in others[:_MOST_SCANNED] if "__global__" in self._read(path)]
        hip = {path for path in found if re.search(r"\bhip[/A-Z]", self._read(path))}
        return {
            path: "hip" if ".hip" in path or path in hip else "cuda"
            for path in (*self.kernel_files, *found)
        }

    def vendored_folders(self, *endings: str) -> list[str]:
        """Those that hold such files. Hidden folders are left out, as globs leave them out."""
        matches = (_VENDORED.search(path) for path in self.every if path.endswith(endings))
        folders = {match.string[: match.end() - 1] for match in matches if match}
        return sorted(each for each in folders if not posixpath.basename(each).startswith("."))

    def submodules(self) -> list[str]:
        paths = re.findall(r'^\s*path\s*=\s*"?(.+?)"?\s*$', self.read(".gitmodules"), re.MULTILINE)
        # .gitmodules often outlives the submodules that it names.
        return [path for path in paths if path in self.every or f"{path}/" in self.every]

    def is_checked_out(self, submodule: str) -> bool:
        return os.path.lexists(self.folder / submodule / ".git")

    def _read(self, path: str) -> str:
        if path not in self:
            return ""
        try:
            with (self.folder / path).open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MOST_BYTES)
        except OSError:
            return ""


def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(not folder or f"{path}/".startswith(f"{folder}/") for folder in folders)


def is_vendored(folder: str) -> bool:
    return bool(_VENDORED.search(f"{folder}/"))


def _walk(top: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.relpath(os.path.join(folder, name), top) for name in names)
