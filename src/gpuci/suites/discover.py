"""What suites need from the project's folder: their items, and their submodules."""

import functools
from collections.abc import Sequence
from pathlib import Path

from gpuci.config.load import Project
from gpuci.config.suites import SuiteEntry
from gpuci.errors import GpuciError
from gpuci.project import git
from gpuci.project.files import expand


def find_items(project: Project, suite: SuiteEntry) -> Sequence[str]:
    folder = project.folder / suite.working_directory
    try:
        found = _expand(tuple(suite.items), folder)
        if not found:
            raise GpuciError("no file is left. Check the patterns that start with `!`.")
        return found
    except GpuciError as error:
        raise GpuciError(f"{_locate(project, suite, 'items')}: {error}") from None


def check_out_submodules(project: Project, suite: SuiteEntry) -> None:
    """A submodule that is already checked out stays at its commit."""
    for path in suite.submodules:
        if (project.folder / path / ".git").exists():
            continue
        if cause := git.check_out_submodule(project.folder, path):
            place = _locate(project, suite, "submodules")
            raise GpuciError(f"{place}: git could not check out {path}: {cause}")


def _locate(project: Project, suite: SuiteEntry, key: str) -> str:
    return project.locate("suites", project.config.suites.index(suite), key)


@functools.cache
def _expand(patterns: tuple[str, ...], folder: Path) -> list[str]:
    paths = expand(patterns, folder, skip_ignored=True)
    return [f"./{path}" if path.startswith("-") else path for path in paths]
