"""Reduces the paths that a watched command used to the facts that tell whose code it ran."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from pathlib import Path
from typing import Iterable, Iterator
from urllib.parse import unquote, urlsplit

from .protocol import WatchSpec
from .watch import NOT_FILES, digest_of
from .wire import Message

# How programs, libraries and objects start.
_BUILT = (b"\x7fELF", b"!<arch>")
SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip")
HEADERS = (".h", ".hh", ".hpp", ".cuh", ".inc", ".inl")
_CODE = (".py", ".ptx", ".fatbin", *SOURCES, *HEADERS)
# A symbol table names each source that went into it.
_SOURCE_NAME = re.compile(rb"\0([\w.+-]{1,100}\.(?:c|cc|cpp|cxx|cu|hip))(?=\0)")
_LARGEST_SEARCHED = 256 << 20


def footprint(
    paths: dict[str, set[str]], before: dict[str, str | None], spec: WatchSpec
) -> Message:
    """Returns the fields of `Footprint` in compare/footprints.py.

    `before` has the digest that each file had before the command first wrote to it.
    """
    own, others = (tuple(f"{each}/" for each in side) for side in (spec.own, spec.others))

    def outside(found: Iterable[str]) -> set[str]:
        """The run's folder may be inside the checkout, and holds the other revision's folders."""
        within = tuple(each for each in others if each.startswith(own))
        paths = _without_devices(found)
        return {path for path in paths if path.startswith(within) or not path.startswith(own)}

    # Python only looks at a source whose compiled form it has cached.
    used = paths["read"] | {path for path in paths["look"] if path.endswith(".py")}
    read = outside(map(os.path.realpath, filter(os.path.isfile, _without_devices(used))))
    there = {_in_real_folder(path): path for path in paths["write"] if os.path.lexists(path)}
    written = outside(there)
    sought = {os.path.normpath(path) for path in paths["read"] | paths["look"]}
    names = set(spec.names)
    to_hash = (path for path in read if os.path.basename(path) in names)
    return {
        "read": sorted(read),
        "written": sorted(written),
        "rewritten": [p for p in written if before[there[p]] and before[there[p]] == digest_of(p)],
        "built": [path for path in written if os.path.isfile(path) and is_built(path)],
        "opened": sorted({os.path.basename(path) for path in paths["read"]} & names),
        "made_from": dict(_made_from(read - written, spec.since)),
        "missing": sorted(p for p in sought if p.startswith(own) and not os.path.lexists(p)),
        "code": [path for path in read if path.startswith(others) and is_code(path)],
        "digests": {path: digest_of(path) or "" for path in to_hash},
        "installed_from": dict(_installed_from(read)),
    }


def is_built(path: str | Path) -> bool:
    return _start(path).startswith(_BUILT)


def is_code(path: str | Path) -> bool:
    return str(path).endswith(_CODE) or _start(path).startswith((*_BUILT, b"#!"))


def _start(path: str | Path) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(8)
    return b""


def _without_devices(paths: Iterable[str]) -> Iterator[str]:
    """In this process, /proc/self and /dev/stdin would not mean what they meant to the command."""
    return (path for path in paths if not path.startswith(NOT_FILES))


def _in_real_folder(path: str) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    return os.path.join(os.path.realpath(folder), name)


def _made_from(read: set[str], since: float | None) -> Iterator[tuple[str, list[str]]]:
    """Each program or library that was built after `since`, and the sources that it names."""
    for path in read if since is not None else ():
        with contextlib.suppress(OSError):
            status = os.stat(path)
            is_recent = status.st_mtime >= (since or 0) and status.st_size <= _LARGEST_SEARCHED
            if is_recent and "-packages/" not in path and is_built(path):
                yield path, [*map(os.fsdecode, set(_SOURCE_NAME.findall(Path(path).read_bytes())))]


def _installed_from(read: set[str]) -> Iterator[tuple[str, str]]:
    """Each module of a Python package that came from a local path, and that path (PEP 610)."""
    sites = {"".join(path.rpartition("-packages/")[:2]) for path in read} - {""}
    for site in sites:
        for origin in map(Path, glob.glob(f"{glob.escape(site)}*.dist-info/direct_url.json")):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
                about = json.loads(origin.read_bytes())
                url, is_editable = urlsplit(about["url"]), about.get("dir_info", {}).get("editable")
                for row in origin.with_name("RECORD").read_text("utf-8").splitlines():
                    path = os.path.normpath(site + row.rsplit(",", 2)[0])
                    is_own = path in read and (is_built if is_editable else is_code)(path)
                    if url.scheme == "file" and is_own:
                        yield path, os.path.realpath(unquote(url.path))
