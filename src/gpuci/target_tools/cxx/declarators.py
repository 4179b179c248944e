"""Tells a name that is declared from one that is used, by the tokens around it."""

from __future__ import annotations

from .declarations import ANNOTATIONS, TYPE_WORDS
from .tokens import Source

_BEFORE_AN_EXPRESSION = frozenset(
    {"return", "else", "do", "case", "throw", "new", "delete", "and", "or", "not", "xor"}
)
_TAGS = frozenset({"struct", "class", "union", "enum"})
_IN_A_TYPE = frozenset({"*", "&", "::", "..."})
_BEFORE_A_DECLARATION = frozenset({"", ";", "{", "}", "(", ",", ":", "<", ">", ")", "]"})


def may_declare(source: Source, index: int) -> bool:
    """Whether a name may be declared here. It errs towards yes: `f(a * b)` may declare b."""
    start = index
    while source.at(start - 1) in _IN_A_TYPE or is_type_word(source, start - 1):
        start -= 1
    before, lead = source.at(start - 1), source.texts(range(start, index))
    if lead[-1:] == ["::"]:
        return source.at(start) == "using"
    if any(word.isidentifier() for word in lead):
        return before in _BEFORE_A_DECLARATION or source.at(start) in TYPE_WORDS
    if before == ")":
        return source.at(source.partner(start - 1) - 1) in ANNOTATIONS
    if before == "(":
        return bool(lead) and source.texts(range(index + 1, index + 3)) in ([")", "("], [")", "["])
    if before in (",", "{", "["):
        return _lists_names(source, start - 1)
    if before == "}":
        opening = source.partner(start - 1)
        return bool(_TAGS.intersection(source.texts(range(max(opening - 6, 0), opening))))
    if before == "]":
        return source.at(start - 2) == "]" and source.at(source.partner(start - 1) + 1) == "["
    return before == ">" and _may_close_angle(source, start - 1)


def _may_close_angle(source: Source, index: int) -> bool:
    while index > 0 and source.at(index) not in ("<", "(", "[", "{", ";"):
        index = min(index, source.partner(index)) - 1
    return source.at(index) == "<"


def is_type_word(source: Source, index: int) -> bool:
    return source.is_name(index) and source.at(index) not in _BEFORE_AN_EXPRESSION


def _lists_names(source: Source, index: int) -> bool:
    """Whether this token may be in a list of declarators, enumerators or captures."""
    is_first = source.at(index) != ","
    while index > 0 and source.at(index) not in ("(", "[", "{", ";"):
        index = min(index, source.partner(index)) - 1
    before = source.at(index - 1)
    if source.at(index) == "(":
        return before in ("for", "if", "switch")
    if source.at(index) == "[":
        return before in ("auto", "&") or opens_lambda(source, index)
    head = range(max(index - 6, 0), index)
    return not is_first or "enum" in source.texts(head)


def opens_lambda(source: Source, index: int) -> bool:
    if source.at(index) != "[" or "[" in (source.at(index - 1), source.at(index + 1)):
        return False
    return not (is_type_word(source, index - 1) or source.at(index - 1) in (")", "]", ">"))
