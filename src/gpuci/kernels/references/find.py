"""Finds the functions that `reference:` names, before any build and without running them."""

import contextlib
import os
import symtable
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from gpuci.config.load import Project
from gpuci.config.models import KernelSettings
from gpuci.errors import GpuciError, did_you_mean

# With any of these, a file may have names that it does not show.
_DYNAMIC = (b"import *", b"globals()", b"__getattr__")


@contextlib.contextmanager
def reference_folder(
    project: Project, kernels: Iterable[KernelSettings], config_ref: str | None
) -> Iterator[Path]:
    """The project's folder, or with --config-ref its copy from there, which no change can alter."""
    named = {entry.reference for settings in kernels for entry in settings.launches}
    functions = {each for each in named if each and ":" in each}
    with contextlib.ExitStack() as stack:
        folder = project.folder
        if functions and config_ref:
            from gpuci.project.revision import open_revision

            folder = stack.enter_context(open_revision(project, config_ref, False)).project.folder
        for place, reference in _places(project, functions):
            file, _, function = reference.rpartition(":")
            shown = f"{config_ref}:{file}" if config_ref else file
            if problem := _problem(folder / file, shown, function):
                raise GpuciError(f"{place}: {problem}")
        yield folder


def _places(project: Project, wanted: set[str]) -> Iterator[tuple[str, str]]:
    for outer, entry in enumerate(project.config.kernels):
        for inner, launch in enumerate(entry.launches):
            if launch.reference in wanted:
                path = ("kernels", outer, "launches", inner, "reference")
                yield project.locate(*path), launch.reference


def _problem(path: Path, shown: str, function: str) -> str | None:
    try:
        source = path.read_bytes()
        with warnings.catch_warnings(action="ignore"):
            symbols = symtable.symtable(source, os.fspath(path), "exec").get_symbols()  # type: ignore[arg-type]
    except OSError as error:
        return f"{shown}: {error.strerror}. Give its path from the config's folder."
    except SyntaxError as error:
        return f"{shown}:{error.lineno or 1} is not valid Python: {error.msg}."
    except (ValueError, RecursionError) as error:
        return f"{shown} is not valid Python: {error}. Save it as UTF-8."
    names = [each.get_name() for each in symbols if each.is_local() or each.is_declared_global()]
    if function in names or any(sign in source for sign in _DYNAMIC):
        return None
    functions = (each.get_name() for each in symbols if each.is_namespace())
    return f"{shown} has no function `{function}`. {did_you_mean(function, functions)}"
