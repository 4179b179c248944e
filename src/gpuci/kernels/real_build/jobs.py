"""Adds each source's flags from compile_commands.json to a job's own."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gpuci.config.load import Project
from gpuci.errors import GpuciError
from gpuci.kernels.overriding import not_overridden
from gpuci.kernels.plan import KernelBuild
from gpuci.kernels.real_build.database import Database, Unreadable
from gpuci.target_tools.flags import LINKER_INPUTS

if TYPE_CHECKING:
    from gpuci.project.revision import Revision

K = TypeVar("K", bound=KernelBuild)

_FILE = "compile_commands.json"
_USUAL = (_FILE, f"build/{_FILE}")
# If one source has such a flag, the whole program needs it, to link.
_OF_THE_PROGRAM = ("-rdc=true", "-fgpu-rdc", "-fopenmp", "-Xcompiler=-fopenmp")


def with_real_flags(jobs: Sequence[K], project: Project) -> list[K]:
    try:
        database = _database(project, project.folder) if jobs else None
    except Unreadable as error:
        if isinstance(project.config.compile_commands, str):
            raise GpuciError(f"{project.locate('compile_commands')}: {error}.") from None
        return [replace(job, notes=[f"{error}. Its flags are not used"]) for job in jobs]
    return [_with_flags(job, database) if database else job for job in jobs]


def with_real_flags_at(job: K, revision: "Revision") -> K:
    """The file is seldom committed, so the base usually takes the head's."""
    head, own = revision.head, revision.project
    if own.config.compile_commands is False:
        return job
    for project in (own, head):
        try:
            database = _database(project, head.folder)
        except Unreadable:
            continue
        if database:
            new_names = {old: new for new, old in revision.changes.renamed.items()}
            return _with_flags(
                job,
                database,
                new_names if project is head else {},
                lambda flag: revision.relocate(flag, str(own.folder), only_present=True),
            )
    return job


def _database(project: Project, folder: Path) -> Database | None:
    """`folder` is the working tree's, to which the file's paths lead."""
    setting = project.config.compile_commands
    if isinstance(setting, bool):
        names = (name for name in _USUAL if setting and (project.folder / name).is_file())
        if not (name := next(names, None)):
            return None
    else:
        name = os.path.join(setting, _FILE) if (project.folder / setting).is_dir() else setting
    if not (file := project.folder / name).is_file():
        raise Unreadable(f"there is no {name}. Configure the build first, or correct the path")
    if isinstance(found := _read(file, name, folder, file.stat().st_mtime_ns), str):
        raise Unreadable(f"{name} cannot be read: {found}")
    return found


@functools.lru_cache(maxsize=2)
def _read(file: Path, name: str, folder: Path, written: int) -> Database | str:
    try:
        return Database.read(file, name, folder)
    except Unreadable as error:
        return str(error)


_look_up = functools.lru_cache(maxsize=None)(Database.look_up)


def _with_flags(
    job: K,
    database: Database,
    names: Mapping[str, str] = {},
    relocate: Callable[[str], str] = str,
) -> K:
    """`names` has the database's name for each source that it knows by another."""
    sources = [
        each for each in (job.name, *job.settings.sources) if not each.endswith(LINKER_INPUTS)
    ]
    found = {each: _look_up(database, names.get(each, each), job.language) for each in sources}
    notes = [remark for listed in found.values() for remark in listed.remarks]
    listed = {source: each.flags for source, each in found.items() if each.flags is not None}
    if not listed:
        return replace(job, notes=notes)
    # A test's own main() is often no part of the real build, but includes the same headers.
    usual = [flag for flag in next(iter(listed.values())) if flag != "-x=cu"]
    shared = [flag for flag in _OF_THE_PROGRAM if any(flag in each for each in listed.values())]

    def flags_of(source: str) -> list[str]:
        real = [flag for flag in listed.get(source, usual) if flag not in shared]
        return [*job.flags, *map(relocate, not_overridden([*real, *shared], by=job.flags))]

    return replace(
        job,
        flags=flags_of(job.name),
        source_flags={source: flags_of(source) for source in sources if source != job.name},
        notes=[
            f"it has flags from {database.name} (`compile_commands: false` leaves them out)",
            *notes,
        ],
    )
