"""The files that a command read, and the files that it would have read had they existed.

A compiler lists the files that it opened. It does not list where it looked first, so that is worked
out here: every name that those files include, in every folder that it could have come from.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
from typing import Iterable, NamedTuple, Sequence

from ..protocol import CacheSpec, Step
from ..store import hash_file
from ..wire import Message
from .scanning import Scan, scan
from .unlisted import Unrepeatable, macros_of, system_folders, text_of

_TOOL_SAMPLE_BYTES = 1 << 18
_RUN = "<run>"
# Each compile names much the same thousand headers, so what only works on their names is kept.
_remembered = functools.lru_cache(maxsize=1 << 16)


@_remembered
def _join(folder: str, name: str) -> str:
    return os.path.join(folder, name)


class Ticket(NamedTuple):
    """A cacheable step, and its inputs as they stood before it ran."""

    step: Step
    spec: CacheSpec
    key: str
    # The files that the command lines name, such as sources and files of options.
    named: list[str]
    started_ns: int


def listed_files(listing: str, cwd: str) -> tuple[set[str], set[str]]:
    """Reads a Makefile rule or a plain list. Returns the files, and the names that are no file.

    Tools differ in what they escape, so each way to read a line is tried against the disk.
    """
    texts: set[str] = set()
    for line, words in map(_words_in, {*listing.splitlines()}):
        texts.update([line] if len(words) > 1 and _readings(line, cwd) else words)
    found = {text: _readings(text, cwd) for text in texts}
    unknown = {text.replace("\\ ", " ") for text in texts if not found[text]}
    return {path for paths in found.values() for path in paths}, unknown


@_remembered
def _words_in(line: str) -> tuple[str, list[str]]:
    """The line without its rule's target, and that line's words."""
    line = re.sub(r"^\S.*?:(?: |$)|\\$", "", line).strip()
    return line, re.findall(r"(?:\\.|\S)+", line)


def _readings(text: str, cwd: str) -> list[str]:
    return [path for path in _spellings(text) if os.path.isfile(_join(cwd, path))]


@_remembered
def _spellings(text: str) -> set[str]:
    unescaped = re.sub(r"\\([ #\\:])", r"\1", text)
    return {text, unescaped, unescaped.replace("$$", "$")}


def _signature(status: os.stat_result) -> list[int]:
    # Nothing can set ctime back, so a file that keeps its size and mtime still shows the change.
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


class Inputs:
    """Describes sets of files, and tells whether a description still holds.

    Descriptions leave out the run's folder and the step's, whose names differ each time.
    """

    def __init__(self, run_folder: str) -> None:
        self._run_folder = run_folder
        self._scans: dict[tuple[int, ...], Scan] = {}
        self._digests: dict[tuple[int, ...], str] = {}
        self._tools: dict[str, str] = {}

    def portable(self, text: str, step_folder: str) -> str:
        return text.replace(step_folder, "<step>").replace(self._run_folder, _RUN)

    def tool(self, name: str) -> str:
        """A binary may be huge, so only its size and its ends, with the build id, are hashed."""
        if name not in self._tools:
            digest = hashlib.sha256()
            if path := name if os.sep in name and os.path.isfile(name) else shutil.which(name):
                size = os.path.getsize(path)
                digest.update(str(size).encode())
                with open(path, "rb") as file:
                    digest.update(start := file.read(_TOOL_SAMPLE_BYTES))
                    if start.startswith(b"\x7fELF"):
                        file.seek(max(size - _TOOL_SAMPLE_BYTES, 0))
                    digest.update(file.read())
            self._tools[name] = digest.hexdigest()
        return self._tools[name]

    def digest(self, path: str) -> str:
        signature = tuple(_signature(os.stat(path)))
        if signature not in self._digests:
            self._digests[signature] = hash_file(path)
        return self._digests[signature]

    def aliases(self, files: Iterable[str], cwd: str) -> set[str]:
        return {name for path in files for name in self._read(cwd, path).aliases}

    def search_path(self, files: Iterable[str], cwd: str, spec: CacheSpec) -> list[str]:
        """The step's search path, plus the folder of each file in which a macro names a header."""
        computing = (each for each in files if self._read(cwd, each).computes_includes)
        return list(dict.fromkeys([*spec.search, *map(os.path.dirname, computing)]))

    def describe(
        self, files: Sequence[str], search: Sequence[str], ticket: Ticket, unseen: Iterable[str]
    ) -> Message:
        """Raises Unrepeatable if anything has changed since the step started.

        `unseen` files cannot be read from here, but a new file of their name can shadow them.
        """
        step, spec, started_ns = ticket.step, ticket.spec, ticket.started_ns
        cwd, folder, macros = step.cwd, spec.folder, scan(macros_of(step, spec))
        if not macros.repeatable:
            raise Unrepeatable
        described, by_signature = {}, {}
        given = macros.header_names | macros.includes
        folders = tuple(search)
        names = set(given).union(*(_names_of(path, folders) for path in unseen))
        places: set[str] = set()
        system = system_folders(*spec.system)
        for path in files:
            real = _join(cwd, path)
            status, contents = os.stat(real), self._read(cwd, path)
            if status.st_ctime_ns > started_ns or not contents.repeatable:
                raise Unrepeatable
            # A file written twice within one tick of the clock would keep its signature.
            settled = status.st_ctime_ns < started_ns - 2_000_000_000
            settled &= not real.startswith(self._run_folder)
            described[path] = [self.digest(real), settled and _signature(status)]
            by_signature[tuple(_signature(status))] = described[path]
            wanted = contents.includes
            if not path.startswith(system):
                # A probe that is inside a macro looks here too. g++ prefers a precompiled header.
                wanted |= contents.header_names | given
                wanted |= {f"{name}.gch" for name in wanted}
            names.update(wanted, contents.header_names, _names_of(path, folders))
            places |= _beside(path, wanted)
        present = _present(search, sorted(names), sorted(places), cwd)
        for path in present:
            status = os.stat(_join(cwd, path))
            if status.st_ctime_ns > started_ns or path.endswith(".gch"):
                raise Unrepeatable
            # g++ lists a system header by its real path, and a link on the way there may move.
            if same := by_signature.get(tuple(_signature(status))):
                described[path] = same

        def portable(paths: Iterable[str]) -> list[str]:
            return [self.portable(path, folder) for path in paths]

        return {
            "files": dict(zip(portable(described), described.values())),
            "search": portable(search),
            "names": sorted(names),
            "places": portable(sorted(places)),
            "present": portable(present),
        }

    def holds(self, description: Message, cwd: str, folder: str) -> bool:
        def real(paths: Iterable[str]) -> list[str]:
            return [p.replace("<step>", folder).replace(_RUN, self._run_folder) for p in paths]

        files = description["files"]
        for path, (digest, signature) in zip(real(files), files.values()):
            path = _join(cwd, path)
            if not os.path.isfile(path):
                return False
            if _signature(os.stat(path)) != signature and self.digest(path) != digest:
                return False
        search, places = real(description["search"]), real(description["places"])
        return _present(search, description["names"], places, cwd) == real(description["present"])

    def _read(self, cwd: str, name: str) -> Scan:
        path = _join(cwd, name)
        signature = tuple(_signature(os.stat(path)))
        if signature not in self._scans:
            self._scans[signature] = scan(text_of(path))
        return self._scans[signature]


@_remembered
def _beside(path: str, names: frozenset[str]) -> set[str]:
    return {_join(os.path.dirname(path), name) for name in names}


@_remembered
def _names_of(path: str, search: tuple[str, ...]) -> set[str]:
    """The names by which a macro or the linker may have asked for this file."""
    names = {os.path.basename(path)}
    names |= {path[len(each) + 1 :] for each in search if path.startswith(each + os.sep)}
    stem, suffix = os.path.splitext(os.path.basename(path))
    return names | {f"{stem}.a", f"{stem}.so"} if suffix in (".a", ".so") else names


def _present(
    search: Sequence[str], names: Sequence[str], places: Sequence[str], cwd: str
) -> list[str]:
    """The files that exist, out of `places` and each of `names` in each folder of `search`."""
    candidates = list(places)
    firsts = [name.partition(os.sep)[0] for name in names]
    for folder in search:
        try:
            path = _join(cwd, folder)
            entries = _entries(path, *_signature(os.stat(path)))
        except PermissionError:
            entries = frozenset(firsts)
        except OSError:
            continue
        possible = (name for name, first in zip(names, firsts) if first in entries)
        candidates += [_join(folder, name) for name in possible]
    return [path for path in candidates if os.path.isfile(_join(cwd, path))]


@functools.lru_cache(maxsize=256)
def _entries(folder: str, *signature: int) -> frozenset[str]:
    return frozenset([*os.listdir(folder), os.curdir, os.pardir, ""])
