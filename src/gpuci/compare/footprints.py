"""Whether two sides ran their own code, judged by the files that their processes used."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from pydantic import BaseModel, Field

from gpuci.project.difference import Difference, upwards


class Footprint(BaseModel):
    """The files that one command used. Only `missing` has paths inside its own folders."""

    read: list[str] = Field(default_factory=list)
    written: list[str] = Field(default_factory=list)
    # Among `written`: files whose content did not change, and programs and libraries.
    rewritten: set[str] = Field(default_factory=set)
    built: set[str] = Field(default_factory=set)
    # The names of the changed files that the command opened, in any folder.
    opened: set[str] = Field(default_factory=set)
    # For each recent program or library that was read, the names of its sources.
    made_from: dict[str, set[str]] = Field(default_factory=dict)
    # Files that the command looked for in its own folders, and never found.
    missing: list[str] = Field(default_factory=list)
    # The programs, libraries and sources that were read in the other side's folders.
    code: set[str] = Field(default_factory=set)
    # The digest of each file that was read, if it has the name of a changed file.
    digests: dict[str, str] = Field(default_factory=dict)
    # For a Python package's module, the path that the package was installed from.
    installed_from: dict[str, str] = Field(default_factory=dict)
    is_whole: bool = False
    # The command failed while it was watched, and then passed unwatched.
    is_upset: bool = False


@dataclass(frozen=True)
class Head:
    """Where the head's files are on a target."""

    # Each folder that holds the head's files, and that folder's name in the repository.
    folders: Mapping[str, str]
    difference: Difference

    def name_of(self, path: str) -> str | None:
        for folder, name in self.folders.items():
            if PurePath(path).is_relative_to(folder):
                return str(name / PurePath(path).relative_to(folder))
        return None


@dataclass
class Evidence:
    """What some of the base's commands were seen to do."""

    heads_code: list[str] = field(default_factory=list)
    # Files put where the head might find them, and the programs that a timed run built there.
    installed: set[str] = field(default_factory=set)
    built: set[str] = field(default_factory=set)
    # Programs from elsewhere that were built from the project. Whether a changed source was read.
    prebuilt: list[str] = field(default_factory=list)
    has_compiled: bool = False
    is_upset: bool = False
    # Files that the commands looked for in vain, and that the working tree has.
    withheld: list[str] = field(default_factory=list)
    is_whole: bool = True

    @classmethod
    def of_all(cls, parts: "Iterable[Evidence]") -> "Evidence":
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    def add(self, other: "Evidence") -> None:
        self.heads_code += other.heads_code
        self.installed |= other.installed
        self.built |= other.built
        self.prebuilt += other.prebuilt
        self.has_compiled |= other.has_compiled
        self.is_upset |= other.is_upset
        self.withheld += other.withheld
        self.is_whole &= other.is_whole


def weigh(base: Footprint, head: Head, is_timed: bool) -> Evidence:
    changed = {os.path.basename(name) for name in head.difference.changed_sources}
    written = {path for path in base.written if "/__pycache__/" not in path} - base.rewritten
    return Evidence(
        heads_code=list(_heads_code(base, head)),
        # A timed run writes logs and caches too.
        installed=set(filter(_is_python_package, written)) if is_timed else written,
        built=written & base.built,
        prebuilt=[p for p, names in base.made_from.items() if names & head.difference.source_names],
        has_compiled=bool(changed & base.opened),
        is_upset=base.is_upset and is_timed,
        is_whole=base.is_whole,
    )


def _heads_code(base: Footprint, head: Head) -> Iterator[str]:
    """What the base read that only the head should have, each with the reason."""
    edited, difference = head.difference.edited, head.difference
    sources = {(os.path.basename(name), digest): name for name, digest in edited.items()}
    for path in base.read:
        name = head.name_of(path)
        origin = head.name_of(base.installed_from.get(path, ""))
        if name and not difference.is_in_environment(name):
            if difference.differs(name) or (path in base.code and difference.base_lacks(name)):
                yield f"the head's {name}"
        elif path in base.code and not name:
            yield f"{path}, which the head installed"
        elif source := sources.get((os.path.basename(path), base.digests.get(path, ""))):
            yield f"{path}, a copy of the head's {source}"
        elif origin and (difference.differs(origin) or difference.base_lacks(origin)):
            yield f"{path}, which was installed from the head"


def bases_code(head: Footprint, base: Evidence) -> Iterator[str]:
    """The base's files that the head read. A file that the head built again is the head's own."""
    by_base = base.installed | base.built.difference(head.written)
    for path in head.read:
        if path in head.code or any(str(each) in by_base for each in upwards(path)):
            yield path


def _is_python_package(path: str) -> bool:
    return "-packages/" in path and path.endswith((".py", ".so", ".pth"))
