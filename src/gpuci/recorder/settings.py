"""What gpuci tells the recorder about one build."""

from __future__ import annotations

from typing import NamedTuple


class Settings(NamedTuple):
    # The recorder's own folder. It ends when that is removed.
    folder: str
    # The copy of the project, and the run's folder.
    tree: str
    run_folder: str
    arch: str
    replaces_archs: bool
    # What else decides a compile's result, and the cache's size. With 0, nothing is cached.
    cache_key: str
    cache_size: int
    # In a container, the folders that have the same path outside it.
    shared: list[str] | None
