"""Renames the symbols by which compiled code reaches the runtime's hooks.

The project's own g++ does most links, so the linker's --wrap is out of reach. And under their usual
names, the hooks would lose to the C library in a module that is loaded late, and to a sanitizer's
library in a program that has one.
"""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Callable, NamedTuple

from ..target_tools.cpu.instrumentation import WRAPPED, Mode

_OURS = "gpuci_hook_"
_HOOK_FAMILIES = ("__tsan_", "__ubsan_")
# These behave otherwise in a kernel.
_REPLACED = ("__assert_fail", "clock")

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<40xQ12xH")
_SECTION = struct.Struct("<IIQQQQI20x")
_SYMBOL = struct.Struct("<I2xH16x")
_SYMBOL_TABLE, _UNDEFINED, _OFFSET_IN_SECTION = 2, 0, 24


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def call_hooks(path: str, mode: Mode) -> None:
    """For a user's object. A function that the object defines itself keeps its name."""

    def rename(name: str, is_defined: bool) -> str:
        is_hooked = name.startswith(_HOOK_FAMILIES) or name in _REPLACED or name in WRAPPED[mode]
        return _OURS + name if is_hooked and not is_defined else name

    _rename(Path(path), rename)


def offer_hooks(path: str) -> None:
    """For the runtime's object."""

    def rename(name: str, is_defined: bool) -> str:
        if name.startswith(("__wrap_", "__real_")):
            return (_OURS if is_defined else "") + name[len("__wrap_") :]
        is_hook = name.startswith(_HOOK_FAMILIES) or name in _REPLACED
        return _OURS + name if is_hook and is_defined else name

    _rename(Path(path), rename)


def _rename(path: Path, rename: Callable[[str, bool], str]) -> None:
    """As objcopy --redefine-sym, which can neither match a prefix nor spare a definition."""
    data = bytearray(path.read_bytes())
    if not data.startswith(_ELF_64_LITTLE_ENDIAN):
        raise ValueError("the cpu target needs a compiler that makes 64-bit little-endian ELF")
    first, count = _HEADER.unpack_from(data)

    def section(number: int) -> _Section:
        return _Section(*_SECTION.unpack_from(data, first + number * _SECTION.size))

    # A file with very many sections keeps their number in the first.
    sections = map(section, range(count or section(0).size))
    for table in [each for each in sections if each.kind == _SYMBOL_TABLE]:
        strings = section(table.link)
        names = data[strings.offset : strings.offset + strings.size]
        for at in range(table.offset, table.offset + table.size, _SYMBOL.size):
            start, home = _SYMBOL.unpack_from(data, at)
            name = names[start : names.index(0, start)].decode("latin-1")
            if (new := rename(name, home != _UNDEFINED)) != name:
                struct.pack_into("<I", data, at, len(names))
                names += new.encode("latin-1") + b"\0"
        # The longer table of names goes at the end of the file.
        place = first + table.link * _SECTION.size + _OFFSET_IN_SECTION
        struct.pack_into("<QQ", data, place, len(data), len(names))
        data += names
    path.write_bytes(data)
