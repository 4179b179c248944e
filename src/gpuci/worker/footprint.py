"""Boils the paths that a watched command used down to what tells whose code it ran."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
from pathlib import Path
from typing import Iterable, Iterator
from urllib.parse import unquote, urlsplit

from .wire import Message

_NOT_FILES = ("/dev/", "/proc/", "/sys/")
# How programs, libraries and objects start.
_BUILT = (b"\x7fELF", b"!<arch>")
_CODE = (".py", ".ptx", ".fatbin", ".cu", ".cuh", ".h", ".hpp", ".hip", ".cpp", ".inc")


def footprint(paths: dict[str, set[str]], spec: Message) -> Message:
    """Its fields are those of `Footprint` in compare/footprints.py."""
    own, others = (tuple(f"{each}/" for each in spec[key]) for key in ("own", "others"))

    def outside(found: Iterable[str]) -> set[str]:
        """The run's folder may lie in the checkout, and the other side's folders lie in it."""
        within = tuple(each for each in others if each.startswith(own))
        paths = _without_devices(found)
        return {path for path in paths if path.startswith(within) or not path.startswith(own)}

    # Python only looks at a source whose compiled form it has cached.
    used = paths["read"] | {path for path in paths["look"] if path.endswith(".py")}
    read = outside(map(os.path.realpath, filter(os.path.isfile, _without_devices(used))))
    written = outside(map(_in_real_folder, filter(os.path.lexists, paths["write"])))
    sought = {os.path.normpath(path) for path in paths["read"] | paths["look"]}
    names = set(spec["names"])
    return {
        "read": sorted(read),
        "written": sorted(written),
        "missing": sorted(p for p in sought if p.startswith(own) and not os.path.lexists(p)),
        "code": [path for path in read if path.startswith(others) and _is_code(path)],
        "digests": dict(_digests(path for path in read if os.path.basename(path) in names)),
        "installed_from": dict(_installed_from(read)),
    }


def is_built(path: str | Path) -> bool:
    return _start(path).startswith(_BUILT)


def _is_code(path: str) -> bool:
    return path.endswith(_CODE) or _start(path).startswith((*_BUILT, b"#!"))


def _start(path: str | Path) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(8)
    return b""


def _without_devices(paths: Iterable[str]) -> Iterator[str]:
    """Here, /proc/self and /dev/stdin would be another process's."""
    return (path for path in paths if not path.startswith(_NOT_FILES))


def _in_real_folder(path: str) -> str:
    folder, name = os.path.split(os.path.normpath(path))
    return os.path.join(os.path.realpath(folder), name)


def _digests(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    for path in paths:
        with contextlib.suppress(OSError):
            yield path, hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _installed_from(read: set[str]) -> Iterator[tuple[str, str]]:
    """Each library of a Python package that came from a local path, and that path (PEP 610)."""
    sites = {"".join(path.rpartition("-packages/")[:2]) for path in read} - {""}
    for site in sites:
        for origin in map(Path, glob.glob(f"{glob.escape(site)}*.dist-info/direct_url.json")):
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                url = urlsplit(json.loads(origin.read_bytes())["url"])
                for row in origin.with_name("RECORD").read_text("utf-8").splitlines():
                    path = os.path.normpath(site + row.rsplit(",", 2)[0])
                    if url.scheme == "file" and path in read and is_built(path):
                        yield path, os.path.realpath(unquote(url.path))
