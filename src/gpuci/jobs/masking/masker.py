"""Masks secrets in a text or a stream."""

import re
from collections.abc import Iterable
from functools import cached_property

from gpuci.jobs.masking import forms
from gpuci.jobs.masking.fields import secret_fields
from gpuci.jobs.masking.needles import Needles
from gpuci.jobs.masking.readings import Reading
from gpuci.util.text import from_bytes, to_bytes

_MASK = b"***"
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
# What has been shown still decides how the next bytes read.
_CONTEXT_BYTES = 256
# Beyond what the longest secret needs, for a possible start that only invisible bytes follow.
_HELD_BYTES = 64 << 10
_LARGE_BYTES = 4 << 10


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.texts = {text for each in secrets for text in (each, *secret_fields(each))}

    def mask(self, text: str) -> str:
        if not (self.texts and text):
            return text
        return from_bytes(MaskedStream(self).feed(to_bytes(text), is_last=True))

    def is_plainly_in(self, data: bytes) -> bool:
        """With no escape undone."""
        return bool(self._anywhere.find(data)[0])

    def find(self, data: bytes, is_open: bool) -> tuple[list[tuple[int, int]], int]:
        """The spans that give a secret away, in order, and how far that is settled.

        With `is_open`, more bytes may follow.
        """
        layers = list(Reading(data, is_open).layers())
        searches = [(each, self._anywhere) for each in layers]
        spans, settled = [], len(data)
        for reading, needles in (*searches, (layers[-1].on_one_line(), self._across_lines)):
            found, pending = needles.find(reading.text)
            for start, end in found:
                spans.append((reading.origin(start)[0], reading.origin(end - 1)[1]))
            if is_open and (pending < len(reading.text) or not data.endswith(b"\n")):
                settled = min(settled, reading.origin(pending)[0])
        most_held = _HELD_BYTES + 8 * max(map(len, self.texts))
        return sorted(spans), max(settled, len(data) - most_held)

    @cached_property
    def _anywhere(self) -> Needles:
        revealing = (forms.wholes(each) | forms.pieces(each) for each in self.texts)
        return Needles(form for each in revealing for form in each)

    @cached_property
    def _across_lines(self) -> Needles:
        """Whole secrets only. Nearly every line ends in what could be the start of a piece."""
        wholes = (form for each in self.texts for form in forms.wholes(each))
        return Needles(Reading(form, False).on_one_line().text for form in wholes)


class MaskedStream:
    """Masks secrets even when they are split across writes."""

    def __init__(self, secrets: Masker) -> None:
        self._secrets = secrets
        self.has_masked = False
        # The end of the stream so far, how much of it is dealt with, and where a mask last ended.
        self._data, self._done, self._mask_end = b"", 0, 0

    def feed(self, chunk: bytes, is_last: bool = False) -> bytes:
        """Holds back only what may be the start of a secret or of an escape."""
        if not self._secrets.texts or (not chunk and self._done == len(self._data)):
            return chunk
        # Whole lines seldom leave anything open, which spares working out where that would be.
        cut = chunk.rfind(b"\n") + 1
        if _LARGE_BYTES < cut < len(chunk):
            return self._mask(chunk[:cut], False) + self._mask(chunk[cut:], is_last)
        return self._mask(chunk, is_last)

    def _mask(self, chunk: bytes, is_last: bool) -> bytes:
        data, done, shown = self._data + chunk, self._done, []
        spans, settled = self._secrets.find(data, is_open=not is_last)
        for start, end in spans:
            if start < settled and end > done:
                if start >= self._mask_end:
                    shown += [data[done:start], _MASK]
                # A colour that ends within the secret would otherwise go on.
                shown += _COLOUR.findall(data, max(start, done), end)
                done = self._mask_end = end
                self.has_masked = True
        shown.append(data[done:settled])
        dropped = max(settled - _CONTEXT_BYTES, 0)
        self._data, self._done = data[dropped:], max(done, settled) - dropped
        self._mask_end -= dropped
        return b"".join(shown)
