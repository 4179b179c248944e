"""Tells whether bytes that will not be masked hold a secret, several times as fast as masking."""

import re

from gpuci.jobs.masking.masker import Masker

# Enough for any piece of a secret that is masked, with each byte of it escaped.
_OVERLAP_BYTES = 1 << 10
_IS_TEXT = bytes(32 <= each < 127 or each in b"\t\n\r\x1b" for each in range(256))
_TEXT = re.compile(b"\1" * 8 + b"\1*")
# Kept on each side of a stretch of ASCII, since other characters there may belong to a secret.
_MARGIN_BYTES = 16


class BinaryCheck:
    def __init__(self, secrets: Masker) -> None:
        self._secrets, self._tail = secrets, b""

    def skip(self, chunk: bytes) -> None:
        """Remembers bytes that another check reads, since a secret may start in them."""
        self._tail = (self._tail + chunk[-_OVERLAP_BYTES:])[-_OVERLAP_BYTES:]

    def finds_secret(self, chunk: bytes) -> bool:
        data = self._tail + chunk
        self.skip(chunk)
        # With its zeros gone, ASCII in UTF-16 is plain.
        if any(map(self._secrets.is_plainly_in, (data, data.translate(None, b"\0")))):
            return True
        return bool(self._secrets.find(_strings(data), is_open=False)[0])


def _strings(data: bytes) -> bytes:
    """Escapes are slow to undo, and only the stretches of text have real ones."""
    kept, done = [], 0
    for match in _TEXT.finditer(data.translate(_IS_TEXT)):
        start, end = match.start() - _MARGIN_BYTES, match.end() + _MARGIN_BYTES
        kept += [b"\n" if start > done else b"", data[max(start, done) : end]]
        done = end
    return b"".join(kept)
