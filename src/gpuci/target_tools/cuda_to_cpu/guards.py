"""Makes a function stop the program if it runs on a side where it cannot.

The rules in space_rules.py go by names. These guards catch what only types can tell: the calls of
overloads, operators, constructors and function objects, and which templates are used.
"""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple, Sequence

from ..cxx.edits import RUNTIME, Edits, quote
from ..cxx.functions import DEVICE, HOST, Function
from ..cxx.tokens import Source, Token


class Guard(NamedTuple):
    # Identifies the function in both the host pass and the device pass.
    function: tuple[object, ...]
    wrong_side: frozenset[str]
    mistake: str
    file: str
    line: int


def guard_for(
    source: Source, function: Function, wrong_side: frozenset[str], mistake: str, place: Token
) -> Iterator[Guard]:
    """Yields nothing if the function cannot be guarded."""
    if _can_be_guarded(source, function, wrong_side):
        yield Guard(_identity(source, function), wrong_side, mistake, place.file, place.line)


def one_sided(source: Source, functions: Sequence[Function]) -> Iterator[Guard]:
    """Guards only the functions that the other side may call, so the rest lose no time."""
    defined = [each for each in functions if each.declaration.is_function]
    mentioned: dict[frozenset[str], set[str]] = {HOST: set(), DEVICE: set()}
    for each in defined:
        words = source.texts(range(each.declaration.name.stop, each.declaration.span.stop))
        mentioned[HOST].update(words if each.spaces >= HOST else ())
        mentioned[DEVICE].update(words if each.spaces != HOST or "__device__" in words else ())
    for each in defined:
        other, name = (HOST | DEVICE) - each.spaces, each.declaration.name
        is_called_unnamed = _is_structor(each) or each.name in ("operator", "operator()")
        if other in mentioned and (is_called_unnamed or each.name in mentioned[other]):
            caller, kind = ("host", "__device__") if other == HOST else ("device", "host")
            mistake = f"{caller} code calls `{source.spell(name)}`, which is a {kind} function"
            yield from guard_for(source, each, other, mistake, source.tokens[name.start])


def insert_guards(
    source: Source, edits: Edits, functions: Iterable[Function], guards: Iterable[Guard]
) -> None:
    bodies = {_identity(source, each): each for each in functions}
    for guard in sorted(guards, key=lambda each: (each.line, each.mistake)):
        function = bodies.get(guard.function)
        if function and function.declaration.body is not None:
            is_wrong = f"{'!' if guard.wrong_side == HOST else ''}{RUNTIME}running_kernel"
            refusal = f"refuse({quote(guard.mistake)}, {{{quote(guard.file)}, {guard.line}}})"
            check = f"if ({'true' if function.is_kernel else is_wrong}) {RUNTIME}{refusal};"
            brace = function.declaration.body.start - 1
            edits.after(brace, check + edits.resume_after(brace))


def _identity(source: Source, function: Function) -> tuple[object, ...]:
    token = source.tokens[function.declaration.name.start]
    return token.file, token.line, function.scopes, source.spell(function.declaration.head)


def _is_structor(function: Function) -> bool:
    return function.scopes[-1:] == (function.name.lstrip("~"),)


def _constructs_nothing(source: Source, function: Function) -> bool:
    """A constructor such as `A() {}`, which nvcc does not call for a static variable."""
    declaration = function.declaration
    has_initializers = ":" in source.texts(declaration.head)
    is_default = not function.parameter_types and source.at(declaration.name.start - 1) != "~"
    return is_default and not has_initializers and not declaration.body


def _can_be_guarded(source: Source, function: Function, wrong_side: frozenset[str]) -> bool:
    declaration = function.declaration
    if _is_structor(function) and (wrong_side == HOST or _constructs_nothing(source, function)):
        return False  # on the cpu target, either side may construct the other's variables
    return not (
        source.is_library(source.tokens[declaration.name.start].file)
        or function.specifiers & {"constexpr", "consteval"}
        or {"new", "delete"}.intersection(source.texts(declaration.name))  # the runtime calls these
    )
