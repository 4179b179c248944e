"""A result goes in, and text comes out."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from gpuci.errors import GpuciError
from gpuci.results.model import RunResult

Renderer = Callable[[RunResult], str]


def files(**paths: Path | None) -> dict[Path, Renderer]:
    """Takes a path for each format: `json`, or a module of this package that has a `render`."""
    wanted = {name: path for name, path in paths.items() if path}
    if len(set(wanted.values())) < len(wanted):
        raise GpuciError("two reports have the same path. Give each its own.")
    return {
        path: RunResult.to_json if name == "json" else import_module(f"{__name__}.{name}").render
        for name, path in wanted.items()
    }
