"""Finds the statements of a function's body."""

from __future__ import annotations

import re
from typing import Iterator

from .declarations import Declaration
from .tokens import Source

_UNROLLING = re.compile(r"^#pragma ((no)?unroll|clang loop|GCC (unroll|ivdep))\b.*", re.MULTILINE)


def statement_end(source: Source, start: int) -> int:
    """The token after the statement."""
    word = source.at(start)
    if word == "{":
        return source.partner(start) + 1
    if word in ("if", "for", "while", "switch"):
        opening = start + 1 + (source.at(start + 1) == "constexpr")
        end = statement_end(source, max(opening, source.partner(opening)) + 1)
        return statement_end(source, end + 1) if word == "if" and source.at(end) == "else" else end
    if word == "do":
        start = statement_end(source, start + 1)
    rest = source.top_level(range(start, len(source.tokens)))
    return next((index for index in rest if source.at(index) in (";", "}")), start) + 1


def statement_around(source: Source, index: int) -> range:
    """The declaration that has this specifier, less its `;`."""
    start = index
    while start > 0 and source.at(start - 1) not in (";", "{", "}", ":"):
        start -= 1
    rest = source.top_level(range(index, len(source.tokens)))
    return range(start, next((at for at in rest if source.at(at) == ";"), index))


def branches(source: Source, body: range) -> Iterator[tuple[int, int]]:
    """The first token of each `if` and loop, and the keyword that its condition follows."""
    ends_of_do = set()
    for index in body:
        word = source.at(index)
        if word in ("if", "for", "while", "do") and index not in ends_of_do:
            head = statement_end(source, index + 1) if word == "do" else index
            ends_of_do.add(head)
            yield index, head


def can_wrap_statements(source: Source, function: Declaration) -> bool:
    """In an object's scope. A goto cannot enter one, constexpr allows none, and OpenMP objects."""
    first, last = source.tokens[function.span.start], source.tokens[function.span.stop - 1]
    return not (
        "constexpr" in source.texts(function.head)
        or "goto" in source.texts(function.span)
        or "#pragma omp" in source.text[first.start : last.end]
    )


def without_unrolling(text: str) -> str:
    """A compiler wants a bare loop after such a pragma, and a loop may have been wrapped."""
    return _UNROLLING.sub("", text)
