"""Chooses the files to test, and gathers each one's settings from `kernels:`."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from gpuci.archs import Language
from gpuci.config.load import Project
from gpuci.config.models import Budget, KernelEntry, KernelSettings
from gpuci.errors import GpuciError
from gpuci.project.files import expand, match

_IN_FOLDERS = "*.{cu,hip}"
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(
    rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(if|endif|include[ \t]*[<"]hip/)', re.MULTILINE
)


def select_kernels(project: Project, arguments: Sequence[str]) -> dict[str, KernelSettings]:
    """Each file by its path from the project's folder, with `sources` and `data` as such paths.

    `arguments` are relative to the current folder. With none, the config chooses.
    """
    named = [
        (entry, _expand(project, index, "files", in_folders=_IN_FOLDERS, skip_ignored=True))
        for index, entry in enumerate(project.config.kernels)
    ]
    files = [file for _, matched in named for file in matched]
    if arguments:
        paths = expand(arguments, Path.cwd(), in_folders=_IN_FOLDERS, skip_ignored=True)
        exact = set(_job_names(project, filter(None, arguments), files))
        files = _job_names(project, paths, files)
    else:
        exact = {os.path.normpath(pattern) for entry, _ in named for pattern in entry.files}
        files = _without_exclusions(project, files)

    wanted = set(files)
    entries: dict[str, list[KernelEntry]] = {file: [] for file in files}
    for index, (entry, matched) in enumerate(named):
        if selected := wanted.intersection(matched):
            resolved = entry.model_copy(
                update={key: _expand(project, index, key) for key in ("sources", "data")}
            )
            for file in selected:
                entries[file].append(resolved)
    defaults = KernelSettings.model_construct()
    kernels = {file: _combine(project, file, defaults, found) for file, found in entries.items()}

    # A file that is part of another's program is not a program of its own.
    parts = {source for settings in kernels.values() for source in settings.sources} - exact
    return {file: settings for file, settings in kernels.items() if file not in parts} or kernels


def _expand(project: Project, index: int, key: str, **options: Any) -> list[str]:
    try:
        return expand(getattr(project.config.kernels[index], key), project.folder, **options)
    except GpuciError as error:
        raise GpuciError(f"{project.locate('kernels', index, key)}: {error}") from None


def _job_names(project: Project, paths: Iterable[str], configured: Sequence[str]) -> list[str]:
    """However a path reaches a file, it gets the name that the config knows it by."""
    by_identity = {(project.folder / file).resolve(): file for file in configured}
    known = set(configured)
    names = []
    for path in map(Path, paths):
        name = os.path.relpath(path, project.folder)
        if name.startswith(os.pardir + os.sep):
            name = os.path.relpath(path.parent.resolve() / path.name, project.folder)
        names.append(name if name in known else by_identity.get(path.resolve(), name))
    return names


def _without_exclusions(project: Project, files: list[str]) -> list[str]:
    """An entry that has only `!` patterns leaves its files out of every entry."""
    exclusions = [entry for entry in project.config.kernels if entry.only_excludes]
    if len(exclusions) == len(project.config.kernels):
        found = expand(["."], Path.cwd(), in_folders=_IN_FOLDERS, skip_ignored=True)
        files = _job_names(project, found, [])
    patterns = [pattern[1:] for entry in exclusions for pattern in entry.files]
    left_out = {path for each in patterns for path in match(each, project.folder, _IN_FOLDERS)}
    return [file for file in files if file not in left_out]


def _combine(
    project: Project, file: str, defaults: KernelSettings, entries: list[KernelEntry]
) -> KernelSettings:
    """Lists add up, and for anything else the last entry that sets it wins."""
    values: dict[str, Any] = {}
    for entry in entries:
        for key in entry.model_fields_set - {"files"}:
            value = getattr(entry, key)
            if isinstance(value, list):
                value = values.get(key, []) + value
            elif isinstance(value, dict):
                value = values.get(key, {}) | value
            elif isinstance(value, Budget) and key in values:
                value = values[key].model_copy(update=value.model_dump(exclude_unset=True))
            values[key] = value
    values["language"] = values.get("language") or _language_of(project.folder / file)
    values["sources"] = [path for path in dict.fromkeys(values.get("sources", [])) if path != file]
    return defaults.model_copy(update=values)


def _language_of(path: Path) -> Language:
    """It chooses the compiler, so no compiler can be asked. An include under #if does not count."""
    if ".hip" in path.suffixes:
        return "hip"
    with path.open("rb") as file:
        text = _COMMENT.sub(b"", file.read(1 << 20))
    depth = 0
    for directive in _DIRECTIVE.findall(text):
        if directive.startswith(b"include") and depth == 0:
            return "hip"
        depth += {b"if": 1, b"endif": -1}.get(directive, 0)
    return "cuda"
