"""The protocol's framing, which both ends share: one JSON object a line."""

from __future__ import annotations

import base64
import json
import os
import zlib
from typing import Any, Dict

Message = Dict[str, Any]

# Login scripts print too, so the client reads past everything up to this.
HELLO = b"gpuci-worker-hello-1\n"
# On the worker's standard error, this starts each line about a clean-up command that failed.
NOT_UNDONE = "gpuci-worker-could-not-run: "
CHUNK_BYTES = 256 << 10
_to_json = json.JSONEncoder(separators=(",", ":")).encode


def encode(message: Message) -> bytes:
    return _to_json(message).encode() + b"\n"


def pack(chunk: bytes) -> str:
    return base64.b64encode(zlib.compress(chunk, 1)).decode()


def unpack(text: str) -> bytes:
    stream = zlib.decompressobj()
    chunk = stream.decompress(base64.b64decode(text), CHUNK_BYTES + 1)
    if not stream.eof:
        raise ValueError("a chunk is damaged or too large")
    return chunk


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class LineReader:
    """Collects whole lines from a descriptor that select() found readable."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._partial = b""

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> list[bytes] | None:
        """The lines that are now complete, or None at the end."""
        data = os.read(self._descriptor, CHUNK_BYTES)
        return self.feed(data) if data else None

    def feed(self, data: bytes) -> list[bytes]:
        *lines, self._partial = (self._partial + data).split(b"\n")
        return lines
