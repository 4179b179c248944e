"""Finds a kernel file's job in another revision, as that revision's own config has it."""

import functools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gpuci.config.models import KernelSettings
from gpuci.errors import GpuciError
from gpuci.kernels.discover import select_kernels
from gpuci.kernels.plan import KernelBuild, KernelTest, file_and_run, flags_for
from gpuci.toolchains.flags import for_one_arch

if TYPE_CHECKING:
    from gpuci.project.revision import Revision

K = TypeVar("K", bound=KernelBuild)
# The settings of each run of one file. A file's only run has no name.
_Runs = Mapping[str | None, KernelSettings]


class Configured(NamedTuple):
    files: Mapping[str, _Runs]
    error: GpuciError | None = None


@functools.lru_cache(maxsize=1)
def configured(revision: "Revision") -> Configured:
    """The files that the revision's config names, if it names any."""
    if all(entry.only_excludes for entry in revision.project.config.kernels):
        return Configured({})
    files = defaultdict[str, dict[str | None, KernelSettings]](dict)
    try:
        for name, settings in select_kernels(revision.project, []).items():
            file, run = file_and_run(name, settings)
            files[file][run] = settings
    except GpuciError as error:
        return Configured({}, error)
    return Configured(dict(files))


def job_at(job: K, revision: "Revision") -> K | None:
    def present(paths: Sequence[str]) -> list[str]:
        return list(filter(None, map(revision.name_of, paths)))

    if not (name := revision.name_of(job.name)):
        return None
    ours = job.settings
    settings = _same_run(job, configured(revision).files.get(name, {})) or ours.model_copy(
        update={key: present(getattr(ours, key)) for key in ("sources", "data")}
    )
    settings = settings.model_copy(update={"budget": None})
    # A path into the working tree would give the base the head's headers.
    flags = [revision.relocate(flag, ".") for flag in flags_for(revision.project.config, settings)]
    other = replace(job, name=name, settings=settings, flags=flags, revision=revision)
    if isinstance(other, KernelTest):
        repeats = {key: value for key, value in other.env.items() if key not in ours.env}
        return replace(other, env=settings.env | repeats)
    return replace(other, flags=for_one_arch(flags))


def removed_files(revision: "Revision") -> list[str]:
    files = configured(revision).files

    def was_tested(name: str) -> bool:
        return name in files if files else re.match(r"(?!\.\./).*\.(cu|hip)$", name) is not None

    return list(filter(was_tested, revision.changes.deleted))


def removed_runs(jobs: Sequence[KernelTest], revision: "Revision") -> list[str]:
    """The runs that only the other revision has, of files that both revisions test."""
    files, kept = configured(revision).files, defaultdict[str, list[KernelSettings | None]](list)
    for job in jobs:
        if job.uses_base and (name := revision.name_of(job.name)):
            kept[name].append(_same_run(job, files.get(name, {})))
    return [
        f"{file}[{run}]"
        for file in kept
        for run, settings in files.get(file, {}).items()
        if run and settings not in kept[file]
    ]


def _same_run(job: KernelBuild, old: _Runs) -> KernelSettings | None:
    """The run of the same name, or else one that does the same under another name."""
    if job.run in old:
        return old[job.run]
    keys = ("args", "env", "flags") if isinstance(job, KernelTest) else ("flags",)
    alike = (
        settings
        for settings in old.values()
        if all(getattr(settings, key) == getattr(job.settings, key) for key in keys)
    )
    return next(alike, None)
