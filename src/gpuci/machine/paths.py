"""Lays out a project's files in a folder of their own."""

import os
from collections.abc import Iterable
from pathlib import PurePath


def working_folder(project_folder: PurePath, paths: Iterable[str]) -> str:
    """Where the project's folder must lie for every `../` in `paths` to stay inside the copy."""
    climbs = max((PurePath(os.path.normpath(path)).parts.count("..") for path in paths), default=0)
    return "/".join(project_folder.parts[1:][-climbs:]) if climbs else "."
