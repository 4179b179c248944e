"""Which strings give a secret away."""

import base64
import re
from collections.abc import Iterator

from gpuci.jobs.masking.fields import secret_fields
from gpuci.jobs.masking.readings import Reading
from gpuci.util.text import to_bytes

# The fewest bytes that are masked. Fewer, such as a lone brace, would be found in every log.
_LINE = 6
_BESIDE_DOTS = 8
_END = 12
_MIDDLE = 20
_BASE64 = 5

# Text that many secrets share with ordinary logs. It is masked only as part of a whole secret.
_COMMON = re.compile(
    rb"""
      -----[A-Z0-9 ]+-----
    | MII[\w+/]{3}IBADANBgkqhkiG9w0BAQEFAAS     # most certificates have part of an RSA key's start
    | [a-z][a-z0-9+]{1,20}://(?: ([^/\s]*)@[\w.:-]*[^?\s]* | [\w.:-]+(?![^/\s]*@) )
    """,
    re.VERBOSE,
)
_DOTS = (b"...", "…".encode())
_WORDS = re.compile(rb"[A-Z]?[a-z_ ]+")
_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def wholes(value: str) -> set[bytes]:
    text = to_bytes(value.strip())
    return {*_spellings(value), *_in_base64(text), *_in_base64(to_bytes(value))}


def pieces(value: str) -> set[bytes]:
    found = {value.strip().encode(each, "ignore") for each in ("utf-16-le", "utf-16-be")}
    found = set() if value.isascii() else found  # readings already drop the zeros in ASCII
    has_fields = bool(secret_fields(value))
    for text in _spellings(value):
        lines = (line.strip() for line in text.splitlines())
        found |= {line for line in lines if len(line) >= _LINE and _own_parts(line)}
        parts = _own_parts(text)
        for part in parts:
            found.update(_stretches(part), _beside_dots(part, has_fields))
            for encoded in _in_base64(part) if len(part) >= _END else ():
                found.update(_stretches(encoded))
        for part in {*parts[:1], *parts[-1:]}:
            found.update(_ends(part))
            for end in (part[:_END], part[-_END:]) if len(part) >= _END else ():
                found.update(_in_base64(end))
    return found


def _spellings(value: str) -> set[bytes]:
    """Reading a log undoes escapes, so the secret is also listed with its own escapes undone."""
    text = value.strip()
    # Python's ascii() writes é as \xe9.
    narrow = b"".join(bytes([ord(each)]) if each <= "\xff" else to_bytes(each) for each in text)
    # CSV doubles a quote, and so do SQL and YAML.
    written = {narrow, *(to_bytes(text.replace(quote, 2 * quote)) for quote in ("", '"', "'"))}
    read = {layer.text for each in written for layer in Reading(each, False).layers()}
    return {to_bytes(text)} | {each for each in read if 2 * len(each) >= min(len(text), 2 * _LINE)}


def _own_parts(text: bytes) -> list[bytes]:
    own = _COMMON.sub(rb"\n\1\n", text)
    return [line.strip() for line in own.splitlines() if line.strip()]


def _stretches(part: bytes, length: int = _MIDDLE) -> Iterator[bytes]:
    return (part[start : start + length] for start in range(len(part) - length + 1))


def _beside_dots(part: bytes, has_fields: bool) -> Iterator[bytes]:
    """pytest's summary cuts a value that it has cut before, which leaves some of the middle."""
    for stretch in _stretches(part, _BESIDE_DOTS):
        # The name of a field would otherwise spoil "Opening the database...".
        if not (has_fields and _WORDS.fullmatch(stretch)):
            yield from (form for dots in _DOTS for form in (stretch + dots, dots + stretch))


def _ends(part: bytes) -> Iterator[bytes]:
    for length in range(_BESIDE_DOTS, min(len(part) + 1, _MIDDLE)):
        for dots in (b"",) if length >= _END else _DOTS:
            yield from (part[:length] + dots, dots + part[-length:])


def _in_base64(text: bytes) -> Iterator[bytes]:
    """The secret's base64 at each of the three offsets, with and without bytes after it."""
    for offset in range(3):
        padded = base64.b64encode(bytes(offset) + text)
        # A digit holds six bits, so those at the edges depend on the neighbours as well.
        first, last = (8 * offset + 5) // 6, 8 * (offset + len(text)) // 6
        if last - first >= _BASE64:
            for form in (padded[first:last], padded[first:], padded[first:].rstrip(b"=")):
                yield from (form, form.translate(_URL_SAFE))
