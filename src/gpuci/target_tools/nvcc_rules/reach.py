"""Finds which code is compiled for the host, and which for the device.

A compiler looks into a template only once it is used, and into most device code only once a kernel
reaches it. Code that may be unused is therefore left out.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple

from ..cuda_to_cpu.dialect import Dialect
from ..cuda_to_cpu.launches import launch_arguments
from ..cxx.declarations import SPACES
from ..cxx.declarators import opens_lambda
from ..cxx.functions import DEVICE, HOST, KERNEL, Function
from ..cxx.statements import statement_end
from ..cxx.tokens import Source
from .names import Body, Names

_UNEVALUATED = frozenset(
    {"sizeof", "decltype", "noexcept", "alignof", "__alignof__", "typeof", "__typeof__"}
    | {"static_assert", "__builtin_offsetof", "__attribute__", "alignas"}
)
_BEFORE_A_LAUNCH = frozenset({";", "{", "}", "("})


class Use(NamedTuple):
    """A name in a function's body."""

    body: Body
    at: int
    # HOST, DEVICE, or both.
    spaces: frozenset[str]
    # If it is called or launched: the declarations that may be meant, where they are known.
    callees: list[Function]
    # The `(` or `<<<` that follows a name which is called or launched.
    call: str


class Reach:
    def __init__(self, names: Names, dialect: Dialect) -> None:
        self._names, self._source, self._dialect = names, names.source, dialect
        defined = [each for each in names.own if each.declaration.is_function and each.spaces]
        self.uses = {each: self._uses_of(each) for each in defined}
        self._compiled = self._spread([each for each in defined if self._is_root(each)])
        self._in_kernels = self._spread([each for each, _ in self._compiled if each.is_kernel])

    def is_compiled(self, use: Use, side: frozenset[str]) -> bool:
        """Whether this use is sure to be compiled for `side`, which is HOST or DEVICE."""
        return (use.body.function, _outer_side(use, side)) in self._compiled

    def is_reached_from_kernel(self, function: Function) -> bool:
        return (function, DEVICE) in self._in_kernels

    def _is_root(self, function: Function) -> bool:
        if function.is_template:
            return function.is_kernel and self._is_instantiated_outside_functions(function)
        may_be_dropped = function.specifiers & {"inline", "static", "constexpr"}
        start = function.declaration.span.start
        is_anonymous = any(start in body for body in self._names.anonymous_namespaces)
        return function.is_kernel or not (may_be_dropped or is_anonymous)

    def _is_instantiated_outside_functions(self, kernel: Function) -> bool:
        """True for an explicit instantiation, and for one in the launcher's list of kernels."""
        namesakes = self._names.functions[kernel.name]
        return _only_definition(namesakes) is kernel and (
            any("template" in each.specifiers - {"extern"} for each in namesakes)
            or kernel.name in self._names.initial_values
        )

    def _spread(self, roots: list[Function]) -> set[tuple[Function, frozenset[str]]]:
        """The roots and all that they call, with each side on which it is called."""
        pending = [
            (each, side)
            for each in roots
            for side in (HOST, DEVICE)
            if side <= each.spaces or (side, each.spaces) == (DEVICE, KERNEL)
        ]
        reached = set()
        while pending:
            function, outer = next_one = pending.pop()
            if next_one in reached:
                continue
            reached.add(next_one)
            for use in self.uses.get(function, ()):
                callee = _only_definition(use.callees)
                for side in (HOST, DEVICE):
                    if callee and side <= use.spaces and _outer_side(use, side) == outer:
                        pending.append((callee, DEVICE if callee.is_kernel else side))
        return reached

    def _uses_of(self, function: Function) -> list[Use]:
        span = function.declaration.body or range(0)
        spaces = DEVICE if function.is_kernel else function.spaces
        return list(self._uses_in(self._names.body(function), span, spaces))

    def _uses_in(self, body: Body, span: range, spaces: frozenset[str]) -> Iterator[Use]:
        source, index = self._source, span.start
        while index < span.stop:
            text, following = source.at(index), source.at(index + 1)
            if text in _UNEVALUATED or text == "requires":
                index = _operand_end(source, index + 1)
            elif text == "if" and following == "constexpr":
                index = statement_end(source, index)
            elif nested := self._nested_function(index):
                keywords = SPACES.intersection(source.texts(range(index, nested.start)))
                if keywords == DEVICE and spaces in (HOST, DEVICE):
                    yield from self._uses_in(body, nested, DEVICE)
                index = nested.stop
            else:
                if source.is_name(index):
                    yield self._use(body, index, spaces)
                index += 1

    def _nested_function(self, index: int) -> range | None:
        """The body of a lambda or local class's function, if it has a space of its own."""
        source = self._source
        # In HIP, a lambda with no keyword is for both sides.
        is_hip_lambda = not self._dialect.is_cuda and opens_lambda(source, index)
        if source.at(index) not in SPACES and not is_hip_lambda:
            return None
        at = source.next_of(index, "{", ";", "=", "__shared__")
        return range(at, source.partner(at) + 1) if source.at(at) == "{" else None

    def _use(self, body: Body, index: int, spaces: frozenset[str]) -> Use:
        source, names = self._source, self._names
        if self._makes_object(index):
            constructors = self._fitting(names.constructors(body, index), index + 2)
            return Use(body, index, spaces, constructors, "(")
        after = self._after_callee(index)
        call = source.at(after)
        if call not in ("(", "<<<") or index in body.declared.get(source.at(index), ()):
            return Use(body, index, spaces, [], "")
        opening = after if call == "(" else launch_arguments(source, after)
        is_plain = call == "<<<" or names.has_plain_arguments(body, after)
        callees = names.callees(body, index, may_be_std=not is_plain)
        return Use(body, index, spaces, self._fitting(callees, opening), call)

    def _makes_object(self, index: int) -> bool:
        """As in `A a;` or `A a(1, 2);`. One argument may be for the implicit copy constructor."""
        source = self._source
        if source.at(index) not in self._names.classes or not source.is_name(index + 1):
            return False
        has_several = source.at(index + 2) == "(" and (self._count(index + 2) or 0) > 1
        starts_statement = source.at(index - 1) in (";", "{", "}")
        return starts_statement and (has_several or source.at(index + 2) == ";")

    def _after_callee(self, index: int) -> int:
        """Skips template arguments, and the parenthesis of a launch such as `(&k)<<<`."""
        source, after = self._source, index + 1
        if source.at(after) == "<" and source.at(index) in self._names.functions:
            after = source.closing_angle(after, len(source.tokens)) + 1
        opening = index - 1 - (source.at(index - 1) in ("&", "*"))
        is_wrapped = source.partner(after) == opening and source.at(opening - 1) in _BEFORE_A_LAUNCH
        return after + (is_wrapped and source.at(after + 1) == "<<<")

    def _fitting(self, candidates: list[Function], opening: int | None) -> list[Function]:
        """Leaves out overloads that cannot take this many arguments."""
        count = self._count(opening) if candidates and opening else None
        lists = (each.declaration.parameters or range(0) for each in candidates)
        words = {word for each in lists for word in self._source.texts(each)}
        if count is None or words & {"=", "..."}:
            return candidates
        return [each for each in candidates if len(each.parameter_types) == count]

    def _count(self, opening: int) -> int | None:
        inside = self._source.inside(opening) if self._source.at(opening) == "(" else range(0)
        words = [self._source.at(at) for at in self._source.top_level(inside)]
        return None if {"<", "..."}.intersection(words) else words.count(",") + bool(words)


def _outer_side(use: Use, side: frozenset[str]) -> frozenset[str]:
    """A host function's device lambda is compiled if the function is."""
    return HOST if use.body.function.spaces == HOST else side


def _only_definition(declarations: list[Function]) -> Function | None:
    defined = [each for each in declarations if each.declaration.is_function]
    return defined[0] if len(defined) == 1 else None


def _operand_end(source: Source, index: int) -> int:
    """The token after the operand of a word such as `sizeof`. Parentheses are optional."""
    if source.at(index) == "(" and source.at(source.partner(index) + 1) != "{":
        return source.partner(index) + 1
    return source.next_of(index, ";", ",", ")", "]", "}")
