"""What a terminal, a parser or a reader would make of some bytes, with a way back to them."""

import functools
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

from gpuci.util.text import to_bytes

_ESCAPE = re.compile(
    rb"""
      %[0-9a-fA-F]{2}
    | &(?:\#[0-9]{1,7} | \#[xX][0-9a-fA-F]{1,6} | [a-zA-Z][a-zA-Z0-9]{1,30});
    | \\(?<!\x1b\\)(?:
          u[dD][89abAB][0-9a-fA-F]{2} \\u[dD][c-fC-F][0-9a-fA-F]{2}
        | u[0-9a-fA-F]{4} | U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4} | x[0-9a-fA-F]{2} | [0-3][0-7]{2}
        | [abeEfnrtv] | (?!%[0-9a-fA-F]{2} | &\#?[a-zA-Z0-9]{1,31};) [ -/:-@\[-`{-~]
      )
    | '(?:\\'|"'")'     # a quote within a shell's quotes
    | \#x1B             # as pytest writes an escape character in XML
    """,
    re.VERBOSE,
)
_SEQUENCE = re.compile(
    rb"""
    \x1b(?:
          \[ [0-?]{0,64} [ -/]{0,4} [@-~]
        | [\]PX^_] [^\x07\x1b\n]{0,2000} (?:\x07|\x1b\\)
        | [ -/]{0,4} [0-~]
      )
    """,
    re.VERBOSE,
)
_CONTROLS = bytes([*range(9), *range(11, 32), 127])
_RARELY_HIDDEN = re.compile(
    rb"""
      \?\[ [0-9;]{0,64} [mK]                      # a colour, after the JUnit reader
    | \xe2\x80[\x8b-\x8f] | \xef\xbb\xbf          # characters of no width
    """,
    re.VERBOSE,
)
_RUBBED_OUT = re.compile(rb"[ -~]\x08")
_WRAP = re.compile(rb"\n(?<=[\w+/-]{16}\n)[ \t]*")
_SPACES = bytes.maketrans(b"\n\t", b"  ")
# The start of an escape that the next bytes may complete.
_UNFINISHED = re.compile(
    rb"""
    (?: %[0-9a-fA-F]? | &\#?[a-zA-Z0-9]{0,31} | \#(?:x1?)? | '"? | \?(?:\[[0-9;]{0,64})?
      | \\(?:u[dD][89abAB][0-9a-fA-F]{2} | u[0-9a-fA-F]{0,3} | U[0-9a-fA-F]{0,7} | x[0-9a-fA-F]?
            | [0-3][0-7]?)?
      | \x1b(?:\[[0-?]{0,64}[ -/]{0,4} | [\]PX^_][^\x07\x1b\n]{0,2000} | [ -/]{0,4})
      | \xe2\x80? | \xef\xbb?
    ){1,16}\Z
    """,
    re.VERBOSE,
)
_UNFINISHED_BYTES = 2100
# As in a URL in a shell's command in JSON in XML.
_LAYERS = 4
_LETTERS = dict(zip(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))

_Replace = Callable[[bytes], bytes]


class Reading:
    """With `is_open`, more bytes may follow, so `text` stops short of an unfinished escape."""

    def __init__(self, text: bytes, is_open: bool, source: "_Source | None" = None) -> None:
        self._is_open, self._source = is_open, source
        tail = max(len(text) - _UNFINISHED_BYTES, text.rfind(b"\n") + 1)
        unfinished = _UNFINISHED.search(text, tail) if is_open else None
        self.text = text[: unfinished.start()] if unfinished else text

    def origin(self, index: int) -> tuple[int, int]:
        """The span of original bytes that the byte at `index` stands for."""
        return self._source.origin(index) if self._source else (index, index + 1)

    def layers(self) -> Iterator["Reading"]:
        """This, and what is left each time that a layer of escapes comes off.

        A secret may be in any of them, since a secret can itself look like an escape.
        """
        yield self
        reading = self
        for _ in range(2):  # an escape can spell a colour, and a colour can split an escape
            for _ in range(_LAYERS):
                if (deeper := reading._rewritten(_ESCAPE, _unescape)) is reading:
                    break
                yield (reading := deeper)
            if (shown := reading._on_a_terminal()) is reading:
                return
            yield (reading := shown)

    def on_one_line(self) -> "Reading":
        """Wrapped base64 is joined, and any other line break is a space."""
        joined = self._rewritten(_WRAP)
        return Reading(joined.text.translate(_SPACES), False, joined._source)

    def _on_a_terminal(self) -> "Reading":
        # A search for one byte is many times as fast as a pattern's.
        reading = self._rewritten(_SEQUENCE) if b"\x1b" in self.text else self
        if b"\x08" in reading.text:
            reading = reading._rewritten(_RUBBED_OUT)
        if b"?" in reading.text or not reading.text.isascii():
            reading = reading._rewritten(_RARELY_HIDDEN)
        visible = reading.text.translate(None, _CONTROLS)
        return reading._derived(visible, re.compile(b"[%s]+" % _CONTROLS), None)

    def _rewritten(self, pattern: re.Pattern[bytes], replace: _Replace | None = None) -> "Reading":
        text = pattern.sub((lambda match: replace(match[0])) if replace else b"", self.text)
        return self._derived(text, pattern, replace)

    def _derived(
        self, text: bytes, pattern: re.Pattern[bytes], replace: _Replace | None
    ) -> "Reading":
        if text == self.text:
            return self
        return Reading(text, self._is_open, _Source(self, pattern, replace))


class _Source:
    """How one reading came from another. The places are worked out only if they are asked for."""

    def __init__(
        self, parent: Reading, pattern: re.Pattern[bytes], replace: _Replace | None
    ) -> None:
        self._parent, self._pattern, self._replace = parent, pattern, replace

    def origin(self, index: int) -> tuple[int, int]:
        starts, edits = self._edits
        new_end, old_start, old_end = edits[bisect_right(starts, index) - 1]
        if index >= new_end:
            return self._parent.origin(old_end + index - new_end)
        return self._parent.origin(old_start)[0], self._parent.origin(old_end - 1)[1]

    @functools.cached_property
    def _edits(self) -> tuple[list[int], list[tuple[int, int, int]]]:
        starts, edits, shift = [0], [(0, 0, 0)], 0
        for match in self._pattern.finditer(self._parent.text):
            start, end = match.span()
            starts.append(start + shift)
            shift += (len(self._replace(match[0])) if self._replace else 0) - (end - start)
            edits.append((end + shift, start, end))
        return starts, edits


@functools.lru_cache(4096)
def _unescape(escape: bytes) -> bytes:
    match escape[:1], escape[1:2]:
        case b"%", _:
            return bytes([int(escape[1:], 16)])
        case b"&", _:
            return to_bytes(html.unescape(escape.decode()))
        case b"'", _:
            return b"'"
        case b"#", _:
            return b"\x1b"
        case _, b"x":
            return bytes([int(escape[2:], 16)])
        case _, b"u" | b"U":
            halves = escape.decode("unicode_escape").encode("utf-16", "surrogatepass")
            text = halves.decode("utf-16", "surrogatepass")
            return to_bytes(text) if "\udc80" <= text <= "\udcff" else text.encode(errors="replace")
        case _ if len(escape) == 4:
            return bytes([int(escape[1:], 8)])
    return bytes([_LETTERS.get(escape[1], escape[1])])
