"""Reads the config from a git ref, so that the change under test cannot alter it."""

import os
from pathlib import Path

from gpuci.config.load import Project, parse_project, usual_places
from gpuci.errors import GpuciError
from gpuci.project import git


def load_project_at(revision: str, path: Path | None) -> Project:
    """The config's paths still mean the files that are checked out."""
    folder = path.absolute().parent if path else Path.cwd()
    if not (commit := git.resolve(folder, revision)):
        if refusal := git.refusal(folder):
            raise GpuciError(f"--config-ref: {refusal}")
        raise GpuciError(
            f"--config-ref: git does not know `{revision}` here. In a shallow clone, fetch it."
        )
    for place in [path.absolute()] if path else usual_places():
        if (content := git.file_at(commit, place)) is not None:
            name = f"{revision}:{os.path.relpath(place)}"
            return parse_project(content, name, place.parent.resolve())
    raise GpuciError(f"--config-ref: `{revision}` has no {path or 'gpuci.yml'}. Commit one there.")
