"""Reads the kernels in one image of machine code, NVIDIA's or AMD's."""

from __future__ import annotations

import hashlib
import re
import struct
from typing import NamedTuple

NVIDIA_MACHINE = 0xBE
_HEADER = struct.Struct("<40xQ12xHH")
_SECTION = struct.Struct("<II8xQQQI12xQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE, _DYNAMIC_SYMBOLS, _FUNCTION, _NVIDIA_KERNEL = 2, 11, 2, 0x10
# The start of an AMD kernel's descriptor gives its memory. An address follows.
_DESCRIPTOR_BYTES = 16
_UNIQUE = re.compile(r"(\.(intern|static|anon)\.|__(intern|static)__)\w+$")


class _Section(NamedTuple):
    name: int
    kind: int
    address: int
    offset: int
    size: int
    link: int
    entry_size: int


class _Symbol(NamedTuple):
    name: str
    is_function: bool
    flags: int
    section: int
    address: int
    size: int


class _Elf:
    def __init__(self, data: bytes) -> None:
        self._data = data
        table, count, names = _HEADER.unpack_from(data)
        first = _Section(*_SECTION.unpack_from(data, table))
        # The first section holds the numbers that are too large for the header.
        count, names = count or first.size, first.link if names == 0xFFFF else names
        entries = _SECTION.iter_unpack(data[table : table + count * _SECTION.size])
        self._sections = [_Section(*each) for each in entries]
        self.sections = {self._text(names, each.name): each for each in self._sections}
        kinds = {each.kind: each for each in self._sections}
        symbols = kinds.get(_SYMBOL_TABLE) or kinds[_DYNAMIC_SYMBOLS]
        self.symbols = [
            _Symbol(self._text(symbols.link, name), kind & 0xF == _FUNCTION, *rest)
            for name, kind, *rest in _SYMBOL.iter_unpack(self.bytes_of(symbols))
        ]

    def bytes_of(self, section: _Section | None) -> bytes:
        return self._data[section.offset : section.offset + section.size] if section else b""

    def bytes_at(self, symbol: _Symbol) -> bytes:
        section = self._sections[symbol.section]
        start = section.offset + symbol.address - section.address
        return self._data[start : start + symbol.size]

    def _text(self, section: int, offset: int) -> str:
        start = self._sections[section].offset + offset
        return self._data[start : self._data.index(b"\0", start)].decode("latin-1")


def kernel_digests(image: bytes) -> dict[str, str]:
    """A digest of each kernel's machine code, and of the functions that it may call."""
    try:
        elf = _Elf(image)
        code = _nvidia(elf) if image[18] == NVIDIA_MACHINE else _amd(elf)
    except (struct.error, LookupError, ValueError):  # something else that starts as an image does
        return {}
    return {name: hashlib.sha256(b"".join(parts)).hexdigest() for name, parts in code.items()}


def as_in_source(symbol: str) -> str:
    """Without the suffix that makes a static kernel's name unique in AMD's relocatable code."""
    return _UNIQUE.sub("", symbol)


def has_device_functions(image: bytes) -> bool:
    """Whether an AMD image has functions that are not kernels."""
    symbols = _Elf(image).symbols
    names = {each.name for each in symbols}
    return any(each.is_function and f"{each.name}.kd" not in names for each in symbols)


def _nvidia(elf: _Elf) -> dict[str, list[bytes]]:
    def callees(name: str) -> set[str]:
        """In relocatable code. Otherwise a kernel's section holds its callees too."""
        tables = filter(
            None, (elf.sections.get(f".{kind}.text.{name}") for kind in ("rel", "rela"))
        )
        return {
            elf.symbols[index].name
            for table in tables
            for (index,) in struct.iter_unpack(
                f"<12xI{table.entry_size - 16}x", elf.bytes_of(table)
            )
        }

    def code_of(kernel: str) -> list[bytes]:
        reached = [kernel]
        for name in reached:
            reached += callees(name).difference(reached)
        # Some literals lie in a bank of constants, and not among the instructions.
        names = (f"{kind}.{name}" for name in reached for kind in (".text", ".nv.constant2"))
        shared = elf.sections.get(f".nv.shared.{kernel}")
        parts = sorted(elf.bytes_of(elf.sections.get(name)) for name in names)
        return [*parts, b"%d" % (shared.size if shared else 0)]

    kernels = (
        each.name for each in elf.symbols if each.flags & _NVIDIA_KERNEL and each.is_function
    )
    return {name: code_of(name) for name in kernels if f".text.{name}" in elf.sections}


def _amd(elf: _Elf) -> dict[str, list[bytes]]:
    """Only a disassembler could tell which functions a kernel calls, so all of them count."""
    named = {each.name: each for each in elf.symbols}
    functions = [each for each in elf.symbols if each.is_function and each.size]
    shared = sorted(elf.bytes_at(each) for each in functions if f"{each.name}.kd" not in named)
    return {
        each.name: [elf.bytes_at(each), elf.bytes_at(descriptor)[:_DESCRIPTOR_BYTES], *shared]
        for each in functions
        if (descriptor := named.get(f"{each.name}.kd"))
    }
