"""Tells when a step may read something that neither its tools nor a scan can name."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import Iterable

from .scanning import assembly_may_read_files, may_paste_a_probe
from .wire import Message

_BINARY = (b"\x7fELF", b"!<arch>")
_SCANNED_BYTES = 32 << 20
# Each of these brings in code or data that no list of dependencies shows.
PLUGINS_AND_PROFILES = (
    r"-f(?:pass-)?plugin|-f(?:\w+-)?profile-(?:\w+-)?use|-fauto-profile|-fbranch-probabilities"
)
_OPAQUE_OPTION = re.compile(
    rf"{PLUGINS_AND_PROFILES}|@|-optf|--options-file|--config|--?specs|-wrapper|-load|--?plugin"
    r"|--load-pass|-B(?!static|dynamic|symbolic)|-fuse-ld|--ld-path|-ldir$|--libdevice-directory"
    r"|-T|-dT|--?(?:default-)?script|-f(?:cxx-|prebuilt-)?module|-include-pch|-i?-?vfsoverlay"
)


class Unrepeatable(Exception):
    """There is no telling whether running the command again would give the same result."""


def has_opaque_option(request: Message) -> bool:
    words, its_own = words_of(request), "@" + request["cache"]["folder"]
    # One tool passes options on to the next between commas, or in quotes.
    parts = {
        part
        for word in words
        if word.startswith(("-", "@", '"', "'")) and not word.startswith(its_own)
        for part in parts_of(word)
    }
    # With -flto, it is the link that runs the assembler.
    return {"-flto", "--dependency-file"} <= parts or any(map(_OPAQUE_OPTION.match, parts))


def refuse_pasted_reads(files: Iterable[str], request: Message) -> None:
    """Raises Unrepeatable if macros may have put together a read that no scan sees."""
    spec = request["cache"]
    system = system_folders(*spec["system"])
    paths = (os.path.join(request["cwd"], path) for path in files if not path.startswith(system))
    texts = [macros_of(request), *map(text_of, paths)]
    if any(map(may_paste_a_probe, texts)):
        raise Unrepeatable
    is_preprocessed = bool(spec["preprocessed"]) and os.path.isfile(spec["preprocessed"])
    if is_preprocessed:
        texts = [Path(spec["preprocessed"]).read_bytes()]
    if any(assembly_may_read_files(text, is_preprocessed) for text in texts):
        raise Unrepeatable


def text_of(path: str) -> bytes:
    with open(path, "rb") as file:
        text = b"" if file.peek(8).startswith(_BINARY) else file.read(_SCANNED_BYTES)
    if len(text) == _SCANNED_BYTES:
        raise Unrepeatable
    return text


def words_of(request: Message) -> list[str]:
    """The commands' arguments, and those that the compiler's variables may add."""
    added = (word for _, value in variables(request["cache"]["env"]) for word in value.split())
    return [*(word for command in request["commands"] for word in command[1:]), *added]


def macros_of(request: Message) -> bytes:
    return os.fsencode("\n".join(word for word in words_of(request) if "=" in word))


def parts_of(word: str) -> list[str]:
    return re.split("""[=,\\s"']""", word)


@functools.lru_cache(maxsize=None)
def variables(pattern: str) -> list[tuple[str, str]]:
    return sorted(each for each in os.environ.items() if re.match(pattern, each[0]))


@functools.lru_cache(maxsize=None)
def system_folders(*folders: str) -> tuple[str, ...]:
    """As each compiler may spell them. A relative one is the project's."""
    absolute = filter(os.path.isabs, folders)
    return tuple(path + os.sep for each in absolute for path in (each, os.path.realpath(each)))
