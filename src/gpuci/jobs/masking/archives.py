"""Looks for secrets in the compressed parts of a file, as the file arrives.

It goes by their signatures, wherever those are. That covers a wheel, a .gz in a tar and the
like, with no need to seek, and so no need for the unchecked file to be on disk.
"""

import re
import struct
import sys
import zlib
from collections.abc import Iterator
from importlib import import_module
from typing import Protocol

from gpuci.jobs.masking.binary import BinaryCheck
from gpuci.jobs.masking.masker import Masker

_PIECE_BYTES = 256 << 10
_DEPTH = 8
# The most that one piece may unpack to, since nothing else runs meanwhile. Real files stay below.
_UNPACKED_BYTES = 512 << 20
_SIGNATURE = re.compile(
    rb"""
      \x1f\x8b\x08 | BZh[1-9]1AY&SY | \xfd7zXZ\x00 | \x28\xb5\x2f\xfd
    # .lzma has only its usual settings, the size of its dictionary, and its own size if known.
    | \x5d\x00\x00 (?:[\x01-\xc0]\x00 | \x00[\x01-\x10]) (?:\xff{8} | (?!\x00{4}).{4}\x00{4}) \x00
    | PK\x03\x04 [\x0a-\x3f][\x00\x03] .. [\x00\x08\x09\x0c\x0e\x5d\x5f\x62\x63]\x00 .{20}
    """,
    re.VERBOSE | re.DOTALL,
)
_LONGEST_SIGNATURE = 30
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
# Python is often built without these.
_OPTIONAL = {
    b"B": ("bz2", "BZ2Decompressor"),
    b"\xfd": ("lzma", "LZMADecompressor"),
    b"\x5d": ("lzma", "LZMADecompressor"),
    b"\x28": (_ZSTD, "ZstdDecompressor"),
}
_ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_CLOSED = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x04\x22\x4d\x18": "LZ4",
    b"LZIP\x01": "lzip",
    b"\x89LZO\x00": "lzop",
    b"\x1f\x9d\x90": ".Z",
    b"\xff\x06\x00\x00sNaPpY": "Snappy",
}
# The stored method, and the methods whose data has a signature of its own.
_PLAIN_ZIP_METHODS = (0, 12, 93, 95)
_DEFLATE = 8


class Unsafe(Exception):
    """The message says why the file cannot be kept."""


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _decompressor_for(signature: bytes) -> _Decompressor:
    if signature.startswith(b"\x1f"):
        return zlib.decompressobj(16 + zlib.MAX_WBITS)
    module, name = _OPTIONAL[signature[:1]]
    try:
        made: _Decompressor = getattr(import_module(module), name)()
    except ImportError:
        raise _closed(f"such data, since this Python lacks {module}") from None
    return made


class ArchiveCheck:
    """Raises Unsafe. The bytes that are not compressed are the caller's to check."""

    def __init__(self, secrets: Masker, depth: int = 0) -> None:
        self._secrets, self._depth = secrets, depth
        self._tail = b""
        self._members: list[_Member] = []

    def feed(self, chunk: bytes) -> int:
        """Returns how many bytes the chunk unpacked to."""
        unpacked, old, self._members = 0, self._members, []
        for member, data in (*((each, chunk) for each in old), *self._new_members(chunk)):
            unpacked = _bounded(unpacked + member.feed(bytes(data)))
            self._members += [] if member.is_over else [member]
        return unpacked

    def _new_members(self, chunk: bytes) -> Iterator[tuple["_Member", memoryview]]:
        data, seen = self._tail + chunk, len(self._tail)
        self._tail = data[-_LONGEST_SIGNATURE:]
        if seen < _LONGEST_SIGNATURE:  # so this is the start of the file
            for signature in filter(data.startswith, _CLOSED):
                raise _closed(f"{_CLOSED[signature]} data")
            if seen < 2 and data.startswith(_ZLIB):
                yield self._member(zlib.decompressobj()), memoryview(data)
        for match in (each for each in _SIGNATURE.finditer(data) if each.end() > seen):
            if not match[0].startswith(b"PK"):
                yield self._member(_decompressor_for(match[0])), memoryview(data)[match.start() :]
                continue
            flags, method, name, extra = struct.unpack("<6xHH16xHH", match[0])
            if flags & 1 or method not in (_DEFLATE, *_PLAIN_ZIP_METHODS):
                raise _closed("an encrypted zip" if flags & 1 else "a zip of a rare kind")
            if method == _DEFLATE:
                member = self._member(zlib.decompressobj(-zlib.MAX_WBITS), skip=name + extra)
                yield member, memoryview(data)[match.end() :]

    def _member(self, decompressor: _Decompressor, skip: int = 0) -> "_Member":
        if self._depth == _DEPTH:
            raise _closed(f"archives that are {_DEPTH} deep")
        inner = ArchiveCheck(self._secrets, self._depth + 1)
        return _Member(decompressor, skip, BinaryCheck(self._secrets), inner)


class _Member:
    """One compressed stream, or bytes that only looked like the start of one."""

    def __init__(
        self, decompressor: _Decompressor, skip: int, check: BinaryCheck, inner: ArchiveCheck
    ) -> None:
        self._decompressor, self._skip = decompressor, skip
        self._check, self._inner = check, inner
        self.is_over = False

    def feed(self, data: bytes) -> int:
        data, self._skip = data[self._skip :], max(self._skip - len(data), 0)
        unpacked = 0
        for piece in self._unpack(data):
            if self._check.finds_secret(piece):
                raise Unsafe("it holds a secret in compressed form, which cannot be masked")
            unpacked = _bounded(unpacked + len(piece) + self._inner.feed(piece))
        return unpacked

    def _unpack(self, data: bytes) -> Iterator[bytes]:
        while not self._decompressor.eof:
            try:
                piece = self._decompressor.decompress(data, _PIECE_BYTES)
            except MemoryError:
                raise _closed("data that takes so much memory to unpack") from None
            except Exception:  # each module has its own error for data in another format
                break
            if not (piece or self._decompressor.eof):
                return
            yield piece
            # zlib hands back what it has not read, where the others keep it.
            data = getattr(self._decompressor, "unconsumed_tail", b"")
        self.is_over = True


def _bounded(unpacked: int) -> int:
    if unpacked > _UNPACKED_BYTES:
        raise _closed("data that is compressed over 2,000 times")
    return unpacked


def _closed(what: str) -> Unsafe:
    return Unsafe(f"gpuci cannot look for secrets in {what}. Use a plain .zip or .tar.gz")
