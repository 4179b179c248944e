"""Takes the secrets out of a file that a job left, or refuses to keep it."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import SpooledTemporaryFile

from gpuci.jobs.masking import documents
from gpuci.jobs.masking.archives import ArchiveCheck, Unsafe
from gpuci.jobs.masking.binary import BinaryCheck
from gpuci.jobs.masking.masker import MaskedStream, Masker

_IN_MEMORY_BYTES = 16 << 20
_CONTROLS = bytes([*range(7), *range(14, 27), *range(28, 32)])
_NOT_LATIN_1 = re.compile(rb"[\x80-\x9f\xff]")
_NOT_TEXT = "it holds a secret, and masking would damage a file that is not text"


class ScreenedFile:
    """Raises Unsafe. The file gets a name only after the whole check, so a kill leaves nothing."""

    def __init__(self, secrets: Masker, folder: Path, is_report: bool) -> None:
        """A report counts as text, whatever bytes were copied into it from a test's output."""
        self._secrets, self._is_report = secrets, is_report
        self._stream, self._binary = MaskedStream(secrets), BinaryCheck(secrets)
        self._archives, self._kind = ArchiveCheck(secrets), _Kind()
        self._spool = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        self._start, self._size = bytearray(), 0
        self.is_changed = False

    def write(self, chunk: bytes) -> None:
        self._start += chunk[: _IN_MEMORY_BYTES - len(self._start)]
        self._size += len(chunk)
        self._archives.feed(chunk)
        if self._is_report or self._kind.is_text_after(chunk):
            self._binary.skip(chunk)
            self._spool.write(self._stream.feed(chunk))
        else:
            self.is_changed |= self._binary.finds_secret(chunk)
            self._spool.write(self._stream.feed(b"", is_last=True))
            self._spool.write(b"" if self.is_changed else chunk)

    def content(self) -> Iterable[bytes]:
        """What to save, once all of it is written."""
        self._spool.write(self._stream.feed(b"", is_last=True))
        self._spool.seek(0)
        self.is_changed |= self._stream.has_masked
        original = bytes(self._start) if self.is_changed and self._size == len(self._start) else b""
        if utf16 := documents.masked_utf16(original, self._secrets):
            return [utf16]
        if self.is_changed and not self._kind.is_text:
            raise Unsafe(_NOT_TEXT)
        if original:
            return [documents.still_readable(original, self._spool.read(), self._secrets)]
        return iter(lambda: self._spool.read(1 << 20), b"")

    def close(self) -> None:
        self._spool.close()


class _Kind:
    """Text is UTF-8 or Latin-1, with no control characters but those that logs have."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self.is_text = self._is_utf_8 = self._is_latin_1 = True

    def is_text_after(self, chunk: bytes) -> bool:
        if self.is_text:
            self._is_latin_1 &= chunk.isascii() or not _NOT_LATIN_1.search(chunk)
            try:
                self._decoder.decode(chunk)
            except UnicodeDecodeError:
                self._is_utf_8 = False
            has_controls = len(chunk.translate(None, _CONTROLS)) < len(chunk)
            self.is_text = (self._is_utf_8 or self._is_latin_1) and not has_controls
        return self.is_text
