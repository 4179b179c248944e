"""Searches for thousands of fixed strings, in a time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Wherever a needle lies, its first 11 bytes cover 8 that start at a multiple of 4.
_GRAM, _STRIDE = 8, 4
_HEAD = _GRAM + _STRIDE - 1
_TABLE_BITS = 22
# Below this, numpy costs more than it saves.
_LARGE_BYTES = 8 << 10
# A form writes a space as a plus.
_FOLD = bytes.maketrans(b"+", b" ")


class Needles:
    def __init__(self, needles: Iterable[bytes]) -> None:
        self._short: list[bytes] = []
        self._by_head = defaultdict[bytes, list[bytes]](list)
        for needle in {each.translate(_FOLD) for each in needles if each}:
            (self._short if len(needle) < _HEAD else self._by_head[needle[:_HEAD]]).append(needle)
        self._grams = {head[n : n + _GRAM] for head in self._by_head for n in range(_STRIDE)}
        heads = [*self._short, *self._by_head]
        self._beginnings = {head[:n] for head in heads for n in range(1, len(head))}

    def find(self, text: bytes) -> tuple[list[tuple[int, int]], int]:
        """The spans that hold needles, and where one starts that more text may complete."""
        text, spans = text.translate(_FOLD), []
        tail = range(max(len(text) - _HEAD + 1, 0), len(text))
        pending = next((start for start in tail if text[start:] in self._beginnings), len(text))
        for needle in self._short:
            start = -1
            while (start := text.find(needle, start + 1)) >= 0:
                spans.append((start, start + len(needle)))
        for start in self._candidates(text):
            for needle in self._by_head.get(text[start : start + _HEAD], ()):
                if text.startswith(needle, start):
                    spans.append((start, start + len(needle)))
                elif start + len(needle) > len(text) and needle.startswith(text[start:]):
                    pending = min(pending, start)
        return _joined(spans), pending

    def _candidates(self, text: bytes) -> Iterator[int]:
        places: Iterable[int] = range(0, len(text) - _GRAM + 1, _STRIDE)
        if len(text) >= _LARGE_BYTES:
            places = (self._table[_hashes(text, _STRIDE)].nonzero()[0] * _STRIDE).tolist()
        for place in places:
            if text[place : place + _GRAM] in self._grams:
                yield from range(max(place - _STRIDE + 1, 0), place + 1)

    @cached_property
    def _table(self) -> "NDArray[np.bool_]":
        import numpy as np

        table = np.zeros(1 << _TABLE_BITS, bool)
        table[_hashes(b"".join(self._grams) or bytes(_GRAM), _GRAM)] = bool(self._grams)
        return table


def _hashes(text: bytes, stride: int) -> "NDArray[np.int64]":
    import numpy as np

    grams = np.ndarray((len(text) - _GRAM) // stride + 1, np.uint64, text, strides=stride)
    hashes: NDArray[np.uint64] = grams * np.uint64(0x9E3779B97F4A7C15)
    hashes >>= np.uint64(64 - _TABLE_BITS)
    return hashes.view(np.int64)


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
