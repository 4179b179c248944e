"""Looks in the project for a header that a compiler did not find."""

import functools
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path, PurePath

_MOST_FOLDERS = 20_000
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


def folders_with(project: Path, header: str, near: str) -> list[str]:
    """The folders in which `#include "header"` would find a file, the nearest to `near` first."""
    parts = PurePath(os.path.normpath(header)).parts
    paths = (PurePath(each).parts for each in _files(project).get(os.path.basename(header), ()))
    folders = [
        os.path.join(".", *each[: -len(parts)]) for each in paths if each[-len(parts) :] == parts
    ]

    def distance(folder: str) -> tuple[int, int, str]:
        steps = PurePath(os.path.relpath(project / folder, (project / near).parent)).parts
        return steps.count(".."), len(steps), folder

    return sorted(map(os.path.normpath, folders), key=distance)


def empty_submodules(project: Path) -> list[str]:
    try:
        lines = (project / ".gitmodules").read_text(errors="replace").splitlines()
        pairs = (line.partition("=") for line in lines)
        paths = [value.strip() for key, _, value in pairs if key.strip() == "path"]
        return [path for path in paths if not any((project / path).glob("*"))]
    except OSError:
        return []


@functools.lru_cache(maxsize=1)
def _files(project: Path) -> Mapping[str, Sequence[str]]:
    """By name. Files that git ignores are among them, since builds generate headers."""
    files = defaultdict[str, list[str]](list)
    for folder, inner, names in islice(os.walk(project), _MOST_FOLDERS):
        is_environment = any(name in names or name in inner for name in _ENVIRONMENTS)
        inner[:] = [name for name in inner if not is_environment and not name.startswith(".")]
        relative = os.path.relpath(folder, project)
        for name in names:
            files[name].append(os.path.join(relative, name))
    return files
