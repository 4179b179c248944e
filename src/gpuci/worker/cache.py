"""The build cache: what a step printed and wrote, for as long as nothing that it read changes.

`builds/KEY/VARIANT` is an entry, where KEY covers the request and VARIANT the files that it read.
Every file starts with its own hash and is renamed into place, so damage of any kind is a miss.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from .inputs import Inputs, listed_files
from .store import cache_folder
from .unlisted import (
    Unrepeatable,
    has_opaque_option,
    parts_of,
    refuse_pasted_reads,
    variables,
    words_of,
)
from .wire import Message

_DIGEST_BYTES = 32
# Enough for a header that goes back and forth between a few branches.
_VARIANTS = 8
_DAMAGE = (OSError, ValueError, KeyError, TypeError)


class Ticket(NamedTuple):
    """A request as it stood before it ran."""

    key: str
    # The files that its command lines name, such as sources and files of options.
    named: list[str]
    started_ns: int


class Hit(NamedTuple):
    events: list[Message]
    # The same for two steps only if their commands and all that they read are.
    inputs: str


class BuildCache:
    """Its own failures are never the step's: they are misses, or entries that go unwritten."""

    def __init__(self, run_folder: str) -> None:
        self._folder = cache_folder() / "builds"
        self._inputs = Inputs(run_folder)
        # Files outside the project are the same for most steps, so they are checked once.
        self._shared: dict[tuple[object, ...], str] = {}
        self._holds: dict[tuple[str, str], bool] = {}
        self._size: int | None = None

    def ticket(self, request: Message) -> Ticket | None:
        spec, inputs = request["cache"], self._inputs
        if has_opaque_option(request):
            return None
        started_ns, named = time.time_ns(), _named(request)
        with contextlib.suppress(OSError):
            facts = [
                spec["key"],
                request["commands"],
                request["env"],
                request["collect"],
                [inputs.tool(name) for name in spec["tools"]],
                variables(spec["env"]),
                [inputs.digest(os.path.join(request["cwd"], path)) for path in named],
            ]
            text = inputs.portable(json.dumps(facts, ensure_ascii=False), spec["folder"])
            return Ticket(hashlib.sha256(os.fsencode(text)).hexdigest(), named, started_ns)
        return None

    def restore(self, ticket: Ticket, request: Message) -> Hit | None:
        """On a hit, writes the step's outputs."""
        spec = request["cache"]
        for path in _newest_first(self._folder / ticket.key):
            with contextlib.suppress(*_DAMAGE):
                header, _, body = _load(path).partition(b"\n")
                entry = json.loads(header)
                if not self._is_current(entry, request):
                    continue
                for output, (start, end, mode) in zip(spec["outputs"], entry["outputs"]):
                    Path(output).write_bytes(body[start:end])
                    os.chmod(output, mode)
                return Hit(entry["events"], _identity(ticket, entry))
        return None

    def keep(self, ticket: Ticket, request: Message, events: list[Message]) -> str | None:
        """Returns what `Hit.inputs` will be."""
        spec, key = request["cache"], ticket.key
        with contextlib.suppress(Unrepeatable, *_DAMAGE):
            files, unseen = self._files_read(ticket, request)
            others = [
                path for path in files if path[0] != os.sep or path.startswith(spec["folder"])
            ]
            fixed = sorted({*files} - {*others})
            refuse_pasted_reads(files, request)
            search = self._inputs.search_path(files, request)
            own = self._inputs.describe(others, search, request, ticket.started_ns, unseen)
            shared = self._describe_shared(fixed, search, request, ticket.started_ns)
            body, outputs = b"", []
            for output in map(Path, spec["outputs"]):
                start, body = len(body), body + output.read_bytes()
                outputs.append([start, len(body), output.stat().st_mode & 0o777])
            entry = {"own": own, "shared": shared, "events": events, "outputs": outputs}
            variant = hashlib.sha256(json.dumps([own, shared]).encode()).hexdigest()
            content = json.dumps(entry).encode() + b"\n" + body
            self._save(self._folder / key / variant, content, spec["limit"])
            for old in _newest_first(self._folder / key)[_VARIANTS:]:
                old.unlink()
            return _identity(ticket, entry)
        return None

    def size(self) -> int:
        return sum(size for _, size, _ in self._entries())

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _files_read(self, ticket: Ticket, request: Message) -> tuple[list[str], set[str]]:
        """Those that are here, and those that only the step's container has."""
        cwd, listings = request["cwd"], request["cache"]["listings"]
        # The first must be there. The others come from passes that do not always run.
        written = [listings[0], *filter(os.path.exists, listings[1:])]
        text = "\n".join(os.fsdecode(Path(path).read_bytes()) for path in written)
        files, unknown = listed_files(text, cwd)
        # What it made for itself in its own folder is no input.
        made = {name for name in files | unknown if name.startswith(request["cache"]["folder"])}
        files = (files - made).union(ticket.named)
        unknown -= made | self._inputs.aliases(files, cwd)
        # The image is part of the key.
        ours = tuple(request["container"]["shared"]) if request["container"] else (os.sep,)
        if any(not name.startswith(os.sep) or name.startswith(ours) for name in unknown):
            raise Unrepeatable
        return sorted(files), unknown

    def _describe_shared(
        self, files: list[str], search: list[str], request: Message, started_ns: int
    ) -> str:
        spec = request["cache"]
        same = (
            request["cwd"],
            *search,
            *files,
            *(os.stat(path).st_ctime_ns for path in files),
        )
        if same not in self._shared or not (self._folder / "shared" / self._shared[same]).exists():
            description = self._inputs.describe(files, search, request, started_ns)
            content = json.dumps(description).encode()
            name = hashlib.sha256(content).hexdigest()
            self._save(self._folder / "shared" / name, content, spec["limit"])
            self._shared[same] = name
            self._holds.pop((name, request["cwd"]), None)
        return self._shared[same]

    def _is_current(self, entry: Message, request: Message) -> bool:
        cwd, folder, shared = request["cwd"], request["cache"]["folder"], entry["shared"]
        if not self._inputs.holds(entry["own"], cwd, folder):
            return False
        if (shared, cwd) not in self._holds:
            description = json.loads(_load(self._folder / "shared" / shared))
            self._holds[shared, cwd] = self._inputs.holds(description, cwd, folder)
        return self._holds[shared, cwd]

    def _save(self, path: Path, content: bytes, limit: int) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._size = self.size() if self._size is None else self._size
        if len(content) + _DIGEST_BYTES > limit:
            return
        self._size += len(content) + _DIGEST_BYTES
        if self._size > limit:
            self._evict(self._size - limit * 9 // 10)
        path.parent.mkdir(exist_ok=True)
        descriptor, partial = tempfile.mkstemp(prefix=".", dir=path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(hashlib.sha256(content).digest() + content)
            os.replace(partial, path)
        finally:
            Path(partial).unlink(missing_ok=True)

    def _evict(self, excess: int) -> None:
        """Removes what was used longest ago, and with it whatever a killed writer left."""
        assert self._size is not None
        for _, size, path in sorted(self._entries()):
            if excess <= 0:
                return
            excess, self._size = excess - size, self._size - size
            with contextlib.suppress(OSError):
                path.unlink()
                path.parent.rmdir()

    def _entries(self) -> list[tuple[float, int, Path]]:
        entries = []
        for folder, _, names in os.walk(self._folder):
            for path in (Path(folder, name) for name in names):
                with contextlib.suppress(OSError):  # another run may be evicting
                    status = path.stat()
                    entries.append((status.st_mtime, status.st_size, path))
        return entries


def _identity(ticket: Ticket, entry: Message) -> str:
    digests = {path: digest for path, (digest, _) in entry["own"]["files"].items()}
    return hashlib.sha256(json.dumps([ticket.key, digests], sort_keys=True).encode()).hexdigest()


def _named(request: Message) -> list[str]:
    words = words_of(request)
    paths = {
        part
        for before, word in zip(["", *words], words)
        # A macro may name a file for the program to open.
        if before != "-D" and not word.startswith("-D")
        for part in _possible_paths(word)
    }
    return sorted(path for path in paths if os.path.isfile(os.path.join(request["cwd"], path)))


@functools.lru_cache(maxsize=1024)
def _possible_paths(word: str) -> set[str]:
    parts = [word, *parts_of(word)]
    parts += [part[2:] for part in parts if part.startswith("-")]  # as in -Rsymbols
    return {part for part in parts if part[:1] not in ("", "-")}


def _newest_first(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)
    return []


def _load(path: Path) -> bytes:
    data = path.read_bytes()
    if hashlib.sha256(data[_DIGEST_BYTES:]).digest() != data[:_DIGEST_BYTES]:
        raise ValueError("damaged")
    with contextlib.suppress(OSError):  # a read-only cache still serves
        os.utime(path)
    return data[_DIGEST_BYTES:]
