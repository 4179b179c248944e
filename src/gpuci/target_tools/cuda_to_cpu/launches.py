"""Rewrites `<<<...>>>`."""

from __future__ import annotations

from ..cxx.edits import RUNTIME, Edits
from ..cxx.tokens import Source

_NOT_CALLABLE = frozenset({"return", "else", "do", "if", "for", "while", "switch", "constexpr"})


def launch_arguments(source: Source, chevrons: int) -> int | None:
    """The `(` that follows a launch's `>>>`."""
    for index in source.top_level(range(chevrons, len(source.tokens))):
        if source.at(index) == ";":
            break
        if source.reads(index, ">", ">", ">", "("):
            return index + 3
    return None


def rewrite_launch(source: Source, edits: Edits, chevrons: int) -> None:
    """`k<<<c>>>(a)` becomes `(configure(c), k(a), expect_kernel())`."""
    arguments = launch_arguments(source, chevrons)
    if arguments is None:
        return
    close = arguments - 3
    # Move the callee, since the configuration may hold lambdas and other launches to rewrite.
    callee = range(_callee_start(source, chevrons), chevrons)
    edits.erase(callee)
    edits.replace(chevrons, f"({RUNTIME}configure(")
    edits.erase(range(close, close + 2))
    edits.replace(close + 2, f"), {source.spell(callee)}")
    edits.after(source.partner(arguments), f", {RUNTIME}expect_kernel())")


def _callee_start(source: Source, index: int) -> int:
    """Walks back over an expression such as `ns::table<T>[i]` or `(*pointer)`."""

    def is_name(at: int) -> bool:
        return source.is_name(at) and source.at(at) not in _NOT_CALLABLE

    while index > 0:
        index -= 1
        text = source.at(index)
        if text == ">":
            index = _opening_angle(source, index)
        elif text in (")", "]"):
            index = source.partner(index)
            if text == ")" and not is_name(index - 1) and source.at(index - 1) not in (">", "]"):
                break
        else:
            index -= source.at(index - 1) == "template"
            if source.at(index - 1) not in ("::", ".", "->"):
                break
            index -= 1
            if source.at(index) == "::" and not is_name(index - 1) and source.at(index - 1) != ">":
                break
    return index


def _opening_angle(source: Source, index: int) -> int:
    depth = 1
    while depth and index > 0:
        index = min(index - 1, source.partner(index - 1))
        depth += {">": 1, "<": -1}.get(source.at(index), 0)
    return index
