"""Reads compile_commands.json, in which a build lists the command for each source."""

import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gpuci import limits
from gpuci.archs import Language
from gpuci.kernels.real_build.flags import Recorded, portable_flags
from gpuci.kernels.real_build.paths import Paths, locate
from gpuci.target_tools.command_line import CommandLine, Stage
from gpuci.target_tools.flags import options


class Unreadable(Exception):
    """The file is not a list of compile commands. The text says why."""


class _Entry(NamedTuple):
    directory: str
    command: str | list[str]


class Listed(NamedTuple):
    """What the file says of one source."""

    flags: Sequence[str] | None
    # What a reader should know about those flags, or why there are none.
    remarks: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Database:
    # The file's path from the project's folder.
    name: str
    paths: Paths
    # By the source's path as it was recorded.
    entries: Mapping[str, Sequence[_Entry]]

    @classmethod
    def read(cls, file: Path, name: str, folder: Path) -> "Database":
        """`file` may be another revision's copy of the project's file `name`."""
        entries = defaultdict[str, list[_Entry]](list)
        beside = os.path.dirname(os.path.realpath(folder / name))
        for number, entry in enumerate(_load(file), 1):
            directory, source, command = _fields(entry, number)
            if not os.path.isabs(directory):
                # The format asks for an absolute one. People who edit it count from either folder.
                is_beside = os.path.exists(os.path.join(beside, directory, source))
                directory = os.path.join(beside if is_beside else folder, directory)
            path = os.path.normpath(os.path.join(directory, source))
            entries[path].append(_Entry(directory, command))
        return cls(name, locate(folder, entries), dict(entries))

    def look_up(self, source: str, language: Language) -> Listed:
        """`source` is relative to the project's folder."""
        folder, remarks = self.paths.folder, list[str]()
        names = (source, os.path.relpath((folder / source).resolve(), folder))
        paths = dict.fromkeys(os.path.normpath(f"{self.paths.recorded}/{name}") for name in names)
        compiles = []
        for entry in (entry for path in paths for entry in self.entries.get(path, ())):
            try:
                words = list(self._words(entry, remarks))
            except ValueError as error:
                remarks.append(f"{self.name} has an unreadable command for {source}: {error}")
                continue
            # Tools that watch a build also list the commands that the compiler itself runs.
            if CommandLine(words).stage is not Stage.OTHER:
                compiles.append(Recorded(words, source, entry.directory))
        fitting = [each for each in compiles if each.language in (language, None)]
        if compiles and not fitting:
            other = compiles[0].language
            remarks.append(f"{self.name} has {source} only as {other}. Set `language: {other}`")
        choices = [portable_flags(each, self.paths, language) for each in fitting]
        if any(each != choices[0] for each in choices):
            remarks.append(f"{self.name} has several sets of flags for {source}; the first is used")
        return Listed(choices[0] if choices else None, remarks)

    def _words(self, entry: _Entry, remarks: list[str]) -> Iterator[str]:
        """Reads in each file of options."""
        words = shlex.split(entry.command) if isinstance(entry.command, str) else entry.command
        if any("\0" in word for word in words):
            raise ValueError("it holds a null character")
        directory = self.paths.here(entry.directory)
        for option in options(words):
            if option.name != "-optf" and not option.name.startswith("@"):
                yield from option.words
                continue
            for name in option.value.split(",") if option.name == "-optf" else [option.name[1:]]:
                file = self.paths.here(os.path.join(entry.directory, name))
                try:
                    if not os.path.isfile(file):
                        raise FileNotFoundError
                    yield from CommandLine.read([f"@{file}"], directory).words
                except OSError:
                    remarks.append(
                        f"{self.name} is out of date: some flags were in {name}, which cannot be "
                        "read. Configure the build again"
                    )


def _load(file: Path) -> list[Any]:
    try:
        if file.stat().st_size > limits.COMPILE_COMMANDS_BYTES:
            limit = limits.describe_bytes(limits.COMPILE_COMMANDS_BYTES)
            raise Unreadable(f"it is larger than {limit}, the limit")
        content = file.read_bytes()
        entries = json.loads(content.decode(json.detect_encoding(content), "surrogateescape"))
    except OSError as error:
        raise Unreadable(error.strerror) from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is not JSON ({error})") from None
    if not isinstance(entries, list):
        raise Unreadable("it is not a list of commands")
    return entries


def _fields(entry: Any, number: int) -> tuple[str, str, str | list[str]]:
    if isinstance(entry, dict):
        directory, source = entry.get("directory", "."), entry.get("file")
        command = entry.get("arguments") or entry.get("command")
        texts = [directory, source, *(command if isinstance(command, list) else [command])]
        if all(isinstance(text, str) for text in texts) and "\0" not in f"{directory}{source}":
            return directory, str(source), command or ""
    raise Unreadable(f"entry {number} needs a `file`, and a `command` or `arguments`")
