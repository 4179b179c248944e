"""Tells when a step may read something that neither its tools nor a scan can name."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import Iterable

from ..protocol import CacheSpec, Step
from .scanning import assembly_may_read_files, may_paste_a_probe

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


def has_opaque_option(step: Step, spec: CacheSpec) -> bool:
    words, own_file = words_of(step, spec), "@" + spec.folder
    # One tool passes options on to the next between commas, or in quotes.
    parts = {
        part
        for word in words
        if word.startswith(("-", "@", '"', "'")) and not word.startswith(own_file)
        for part in parts_of(word)
    }
    # With -flto, it is the link that runs the assembler.
    return {"-flto", "--dependency-file"} <= parts or any(map(_OPAQUE_OPTION.match, parts))


def refuse_pasted_reads(files: Iterable[str], step: Step, spec: CacheSpec) -> None:
    """Raises Unrepeatable if macros may have put together a read that no scan sees."""
    system = system_folders(*spec.system)
    paths = (os.path.join(step.cwd, path) for path in files if not path.startswith(system))
    texts = [macros_of(step, spec), *map(text_of, paths)]
    if any(map(may_paste_a_probe, texts)):
        raise Unrepeatable
    if is_preprocessed := os.path.isfile(preprocessed := spec.preprocessed or ""):
        texts = [Path(preprocessed).read_bytes()]
    if any(assembly_may_read_files(text, is_preprocessed) for text in texts):
        raise Unrepeatable


def text_of(path: str) -> bytes:
    with open(path, "rb") as file:
        text = b"" if file.peek(8).startswith(_BINARY) else file.read(_SCANNED_BYTES)
    if len(text) == _SCANNED_BYTES:
        raise Unrepeatable
    return text


def words_of(step: Step, spec: CacheSpec) -> list[str]:
    """The commands' arguments, and those that the compiler's variables may add."""
    added = (word for _, value in variables(spec.env) for word in value.split())
    return [*(word for command in step.commands for word in command[1:]), *added]


def macros_of(step: Step, spec: CacheSpec) -> bytes:
    return os.fsencode("\n".join(word for word in words_of(step, spec) if "=" in word))


def parts_of(word: str) -> list[str]:
    return re.split("""[=,\\s"']""", word)


@functools.lru_cache(maxsize=None)
def variables(pattern: str) -> list[tuple[str, str]]:
    return sorted(each for each in os.environ.items() if re.match(pattern, each[0]))


@functools.lru_cache(maxsize=None)
def system_folders(*folders: str) -> tuple[str, ...]:
    """Each absolute folder, as given and as a real path. A relative folder is the project's."""
    absolute = filter(os.path.isabs, folders)
    return tuple(path + os.sep for each in absolute for path in (each, os.path.realpath(each)))
