"""Reads source text for the inputs that a compiler does not list."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

_GAP = rb"(?:[ \t]|/\*.*?\*/)*"
_NAME = rb'("[^"\n]+"|<[^>\n]+>)'
_NAMED = re.compile(rb"(include|import|line)(?:_next)?" + _GAP + rb"\(?[ \t\d]*" + _NAME, re.DOTALL)
# A macro supplies the name, from a string that may be anywhere.
_COMPUTED = re.compile(rb"(?:#|%:)" + _GAP + rb"(?:include(?:_next)?|import)\b" + _GAP + rb"\w")
_HEADER_NAME = re.compile(rb'["<]([\w./+-]+\.(?:h|hh|hpp|hxx|cuh|inc|inl|def))[">]')
_STRING = (
    rb'R"(?P<end>[^\s()\\"]{0,16})\((?P<raw>(?s:.*?))\)(?P=end)"|"(?P<plain>(?:[^"\\\n]|\\.)*)"'
)
_COMMENT = re.compile(rb"(" + _STRING + rb"|'(?:\\.|[^'\\])')|//[^\n]*|/\*.*?\*/", re.DOTALL)

# The output then depends on the clock, or on a file that compilers do not list.
_HINTS = (
    b"__time__",
    b"__timestamp__",
    b"__date__",
    b"embed",
    b".incbin",
    b".include",
    b"has_include",
)
_UNREPEATABLE = re.compile(
    rb"__(?:TIME|DATE|TIMESTAMP)__|(?:#|%:)[ \t]*embed\b|__has_embed[ \t]*\("
    rb'|(?i:\.incbin|\.include[\s\\]+")'
)

# A probe is __has_include, or a macro named after it that only passes its argument on.
_PROBE = rb"\b\w*(?i:has_include)\w*"
_HARMLESS_PROBE = re.compile(
    rb"define[ \t]+" + _PROBE + rb"\((\w+)\)[ \t(]*" + _PROBE + rb"[ \t]*\(\1\)"
    rb"|(?:defined[ \t(]*|(?:ifn?def|undef|define)[ \t]+)" + _PROBE
)
_PROBE_CALL = re.compile(_PROBE + rb"(?:[ \t]*\([ \t]*" + _NAME + rb")?")
# Between < and >, a macro's parameter is replaced.
_PROBE_IN_MACRO = re.compile(rb"define[ \t]+\w+\(.*" + _PROBE + rb"[ \t]*\([ \t]*<")
_PART_OF_A_PROBE = re.compile(rb"\b__has(?:_i?n?c?l?u?d?)?\b")

# Not within a longer name, or <asm/types.h>. It starts with a fixed text, which is quick to find.
_ASM = re.compile(rb"asm(?:(?<![\w/<.-]asm)|(?<=\b__asm))(?:__)?\b(?![/.-])")
_QUALIFIERS = re.compile(rb"(?:\s|(?:__)?(?:volatile|inline|goto)(?:__)?|# \d.*)*\(")
# The preprocessor's line markers may come between the strings.
_PIECE = re.compile(rb"\s+|# \d.*|" + _STRING)
# The assembler's own macros, and escapes by number, could spell a directive too.
_MAY_READ_A_FILE = re.compile(rb"(?i:\.(?:include|incbin|macro|irp))|\\[0-7xouUN]")


class Scan(NamedTuple):
    includes: frozenset[str]
    computes_includes: bool
    header_names: frozenset[str]
    # Names given by #line, which nvcc lists as if they were files.
    aliases: frozenset[str]
    repeatable: bool


def scan(text: bytes) -> Scan:
    text = _joined(text)
    named = _NAMED.findall(text)
    includes = [name for kind, name in named if kind != b"line"]
    repeatable, lower = not text.startswith(b"!<thin>"), text.lower()
    if any(hint in lower for hint in _HINTS):
        code = _without_comments(text)
        probed = _PROBE_CALL.findall(_HARMLESS_PROBE.sub(b"", code))
        includes += filter(None, probed)
        hidden_input = _UNREPEATABLE.search(code) or _PROBE_IN_MACRO.search(code)
        repeatable &= all(probed) and not hidden_input
    return Scan(
        frozenset(os.fsdecode(name[1:-1]) for name in includes),
        bool(_COMPUTED.search(text)),
        frozenset(map(os.fsdecode, _HEADER_NAME.findall(text))),
        frozenset(os.fsdecode(name[1:-1]) for kind, name in named if kind == b"line"),
        repeatable,
    )


def may_paste_a_probe(source: bytes) -> bool:
    return b"__has" in source and bool(_PART_OF_A_PROBE.search(_without_comments(_joined(source))))


def assembly_may_read_files(text: bytes, is_preprocessed: bool) -> bool:
    """Before preprocessing, only an `asm` that is made of plain strings shows what it does."""
    if not is_preprocessed and b"asm" in (text := _joined(text)):
        text = _without_comments(text)
    for keyword in _ASM.finditer(text):
        if opening := _QUALIFIERS.match(text, keyword.end()):
            code = _strings_at(text, opening.end())
            if code is None or _MAY_READ_A_FILE.search(code):
                return True
        elif not is_preprocessed:  # a macro may stand for the keyword
            return True
    return False


def _strings_at(text: bytes, place: int) -> bytes | None:
    """The strings of an `asm`, joined. None if anything else comes before the operands."""
    joined = b""
    while piece := _PIECE.match(text, place):
        joined, place = joined + (piece["raw"] or piece["plain"] or b""), piece.end()
    return joined if text[place : place + 1] in (b":", b")") else None


def _joined(text: bytes) -> bytes:
    return text.replace(b"\\\r\n", b"").replace(b"\\\n", b"")


def _without_comments(text: bytes) -> bytes:
    return _COMMENT.sub(lambda found: found[1] or b" ", text)
