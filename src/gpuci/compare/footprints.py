"""Whether two sides ran their own code, judged by the files that their processes used."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Protocol

from pydantic import BaseModel, Field


class Footprint(BaseModel):
    """Of one command. Paths are the target's, and all but `missing` are outside its own folders."""

    read: list[str] = Field(default_factory=list)
    written: list[str] = Field(default_factory=list)
    # What it looked for in its own folders, and never had.
    missing: list[str] = Field(default_factory=list)
    # What it read in the other side's folders that is a program, a library or a source.
    code: set[str] = Field(default_factory=set)
    # Of what it read that has the name of a changed file.
    digests: dict[str, str] = Field(default_factory=dict)
    # For a Python package's library, the path that the package was installed from.
    installed_from: dict[str, str] = Field(default_factory=dict)
    is_whole: bool = False


class Difference(Protocol):
    """Between the head and the base. Names are from the top of the repository."""

    @property
    def edited(self) -> Mapping[str, str]:
        """The SHA-256 of the head's version of each file that both have."""

    def differs(self, name: str) -> bool:
        """Whether git holds something else there in the base, or nothing."""

    def is_ignored(self, name: str) -> bool: ...

    def is_in_environment(self, name: str) -> bool: ...


@dataclass(frozen=True)
class Head:
    """Where it is on a target."""

    # Each folder that holds its files, and that folder's name in the repository.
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
    installed: set[str] = field(default_factory=set)
    # What they looked for in vain, and the checkout has.
    withheld: list[str] = field(default_factory=list)
    is_whole: bool = True

    def add(self, other: "Evidence") -> None:
        self.heads_code += other.heads_code
        self.installed |= other.installed
        self.withheld += other.withheld
        self.is_whole &= other.is_whole


def heads_code(base: Footprint, head: Head) -> Iterator[str]:
    """What the base read that only the head should have, each with the reason."""
    edited, difference = head.difference.edited, head.difference
    sources = {(os.path.basename(name), digest): name for name, digest in edited.items()}
    for path in base.read:
        name = head.name_of(path)
        origin = head.name_of(base.installed_from.get(path, ""))
        if name and not difference.is_in_environment(name):
            if difference.differs(name) or (path in base.code and difference.is_ignored(name)):
                yield f"the head's {name}"
        elif path in base.code and not name:
            yield f"{path}, which the head installed"
        elif source := sources.get((os.path.basename(path), base.digests.get(path, ""))):
            yield f"{path}, a copy of the head's {source}"
        elif origin and (difference.differs(origin) or difference.is_ignored(origin)):
            yield f"{path}, which was installed from the head"


def installed(base: Footprint, is_preparing: bool) -> set[str]:
    """What the base put where the head might find it. A timed run writes logs and caches too."""
    written = (path for path in base.written if "/__pycache__/" not in path)
    return {path for path in written if is_preparing or _is_python_package(path)}


def bases_code(head: Footprint, by_base: Collection[str]) -> Iterator[str]:
    """What the head read that only the base should have."""
    for path in head.read:
        if path in head.code or any(str(each) in by_base for each in _upwards(path)):
            yield path


def _is_python_package(path: str) -> bool:
    return "-packages/" in path and path.endswith((".py", ".so", ".pth"))


def _upwards(path: str) -> list[PurePath]:
    return [PurePath(path), *PurePath(path).parents]
