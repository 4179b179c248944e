"""Finds the folders that hold a build of GPU code, and chooses each one's build system."""

import posixpath
import re
from collections.abc import Iterator

from gpuci.project.survey import autotools, cmake, make, python
from gpuci.project.survey.files import Files, is_inside
from gpuci.project.survey.recipe import Recipe

# In order of preference. Each has FILES, which mark its folders, and `recipes`.
SYSTEMS = (python, cmake, autotools, make)
_SIDE_FOLDERS = re.compile(r"(?:^|/)(?:docs?|examples?|samples?|demos?|tutorials?)(?:/|$)", re.I)
_MOST_FOLDERS = 60


def find_builds(files: Files) -> list[Recipe]:
    """The outermost builds, with the project's main one first."""
    marks = [name for system in SYSTEMS for name in system.FILES]
    paths = (posixpath.split(path) for path in files.under("", *marks))
    folders = (folder for folder, name in paths if name in marks)
    around_sources = {each for path in files.gpu_sources for each in _folders_above(path)}
    # A folder of bindings may build sources that lie outside it.
    likely = sorted(dict.fromkeys(folders), key=lambda folder: folder not in around_sources)
    found: dict[str, list[Recipe]] = {}
    for folder in likely[:_MOST_FOLDERS] if around_sources else []:
        if not is_inside(folder, found) and (recipes := _recipes(files, folder)):
            found[folder] = recipes
    ranked = sorted(found, key=lambda folder: bool(_SIDE_FOLDERS.search(folder)))
    return [recipe for folder in ranked for recipe in found[folder]]


def _folders_above(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))


def _recipes(files: Files, folder: str) -> list[Recipe]:
    for system in (each for each in SYSTEMS if files.first(folder, *each.FILES)):
        if recipes := list[Recipe](system.recipes(files, folder)):
            return _of_its_vendors(files, folder, recipes)
    return []


def _of_its_vendors(files: Files, folder: str, recipes: list[Recipe]) -> list[Recipe]:
    """A build may name the other vendor's compiler, and yet offer no way to choose it."""
    if len(recipes) == 1:
        return recipes
    cuda, hip = recipes
    languages = {each for path, each in files.gpu_sources.items() if is_inside(path, [folder])}
    if "cuda" not in languages or not files.under(folder, ".cu"):
        return [hip] if "hip" in languages else [cuda]
    return recipes if "hip" in languages or hip.has_switch else [cuda]
