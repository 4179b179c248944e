"""Makes a function stop the program if it runs on the side that it is not for.

The rules in space_rules.py go by names. These guards catch the calls that only types can tell:
overloads, operators, constructors and function objects.
"""

from __future__ import annotations

from typing import Iterable, NamedTuple, Sequence

from .edits import RUNTIME, Edits, quote
from .functions import DEVICE, HOST, Function
from .tokens import Source


class OneSided(NamedTuple):
    """A function, in terms that hold for every pass over its file."""

    file: str
    line: int
    name: str
    side: frozenset[str]


def one_sided(source: Source, functions: Sequence[Function]) -> set[OneSided]:
    """Those that the other side may call. The rest need no guard, and so lose no time."""
    defined = [each for each in functions if each.declaration.is_function]
    mentioned: dict[frozenset[str], set[str]] = {HOST: set(), DEVICE: set()}
    for each in defined:
        words = source.texts(each.declaration.body or range(0))
        mentioned[HOST].update(words if each.spaces >= HOST else ())
        mentioned[DEVICE].update(words if each.spaces != HOST or "__device__" in words else ())
    return {
        _identity(source, each)
        for each in defined
        if each.spaces in mentioned
        and _can_be_guarded(source, each)
        and (_is_called_unnamed(each) or each.name in mentioned[(HOST | DEVICE) - each.spaces])
    }


def guard(
    source: Source, edits: Edits, functions: Iterable[Function], wanted: set[OneSided]
) -> None:
    for each in functions:
        if each.declaration.body is not None and _identity(source, each) in wanted:
            name = source.spell(each.declaration.name)
            wrong, what = ("", f"device code calls `{name}`, which is a host function")
            if each.spaces == DEVICE:
                wrong, what = ("!", f"host code calls `{name}`, which is a __device__ function")
            check = f"if ({wrong}{RUNTIME}running_kernel) {RUNTIME}refuse({quote(what)});"
            brace = each.declaration.body.start - 1
            edits.after(brace, check + edits.resume_after(brace))


def _identity(source: Source, function: Function) -> OneSided:
    token = source.tokens[function.declaration.name.start]
    return OneSided(token.file, token.line, function.name, function.spaces)


def _is_structor(function: Function) -> bool:
    return function.scopes[-1:] == (function.name.lstrip("~"),)


def _is_called_unnamed(function: Function) -> bool:
    return _is_structor(function) or function.name in ("operator", "operator()")


def _can_be_guarded(source: Source, function: Function) -> bool:
    declaration = function.declaration
    if _is_structor(function) and (function.spaces == DEVICE or not declaration.body):
        return False  # here the host makes the device's variables, and an empty one does no harm
    return not (
        source.is_library(source.tokens[declaration.name.start].file)
        or function.specifiers & {"constexpr", "consteval"}
        or {"new", "delete"}.intersection(source.texts(declaration.name))  # the runtime calls these
    )
