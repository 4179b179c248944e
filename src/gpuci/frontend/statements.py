"""Finds the statements of a function's body."""

from __future__ import annotations

from typing import Iterator

from .tokens import Source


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


def branches(source: Source, body: range) -> Iterator[tuple[int, int]]:
    """The first token of each `if` and loop, and the keyword that its condition follows."""
    ends_of_do = set()
    for index in body:
        word = source.at(index)
        if word in ("if", "for", "while", "do") and index not in ends_of_do:
            head = statement_end(source, index + 1) if word == "do" else index
            ends_of_do.add(head)
            yield index, head
