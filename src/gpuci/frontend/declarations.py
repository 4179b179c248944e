"""Divides tokens into declarations: just enough C++ to find functions and their bodies.

Code that does not parse yields something harmless, and the compiler then explains what is wrong.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator

from .tokens import Source

SPACES = frozenset({"__global__", "__device__", "__host__"})
# Words whose parentheses are not a parameter list.
ANNOTATIONS = frozenset(
    {"__attribute__", "__launch_bounds__", "__cluster_dims__", "alignas", "decltype", "noexcept"}
)


@dataclass
class Declaration:
    span: range
    # Between the braces of a function, class or namespace.
    body: range | None = None
    # Between a function's parentheses.
    parameters: range | None = None
    children: list[Declaration] = field(default_factory=list)
    # How a namespace was opened, such as `namespace a::b` or `extern "C"`.
    opening: str = ""

    @property
    def head(self) -> range:
        return range(self.span.start, self.body.start - 1) if self.body is not None else self.span

    @property
    def is_function(self) -> bool:
        return self.parameters is not None and self.body is not None


def parse(source: Source, span: range | None = None) -> list[Declaration]:
    span = range(len(source.tokens)) if span is None else span
    declarations = []
    start = span.start
    while start < span.stop:
        declarations.append(_parse_one(source, start, span.stop))
        start = declarations[-1].span.stop
    return declarations


def walk(
    declarations: list[Declaration], openings: tuple[str, ...] = ()
) -> Iterator[tuple[Declaration, tuple[str, ...]]]:
    """Every declaration, with the namespaces around it."""
    for declaration in declarations:
        yield declaration, openings
        inner = (*openings, declaration.opening) if declaration.opening else openings
        yield from walk(declaration.children, inner)


def spaces(source: Source, declaration: Declaration) -> frozenset[str]:
    """Where a function runs, as its head says."""
    return SPACES.intersection(source.texts(declaration.head))


def declared_name(source: Source, span: range) -> int | None:
    """The token that a declarator such as `const float* __restrict__ x[4]` names."""
    name = None
    for index in source.outside_angles(span):
        text = source.at(index)
        if text in ("=", "[") and source.at(index + 1) != "[":
            break
        if text == "(" and source.at(index - 1) not in ANNOTATIONS:
            return declared_name(source, range(index + 1, source.partner(index)))
        if source.tokens[index].is_name and text not in ANNOTATIONS:
            name = index
        elif text in ("*", "&", "<"):
            name = None
    return name


def without_default(source: Source, parameter: range) -> range:
    equals = (index for index in source.outside_angles(parameter) if source.at(index) == "=")
    return range(parameter.start, next(equals, parameter.stop))


def function_name(source: Source, function: Declaration) -> range:
    """A kernel's name as written, with any qualifier and template arguments."""
    assert function.parameters is not None
    stop = function.parameters.start - 1
    start = function.span.start
    for index in source.outside_angles(range(start, stop)):
        if source.tokens[index].is_name and source.at(index - 1) != "::":
            start = index
    return range(start, stop)


def _parse_one(source: Source, start: int, stop: int) -> Declaration:
    parameters = None
    is_class = has_initializer = in_member_initializers = False
    class_body: range | None = None
    for index in source.outside_angles(range(start, stop)):
        text, before = source.at(index), source.at(index - 1)
        if text == ";":
            children = parse(source, class_body) if class_body else []
            return Declaration(range(start, index + 1), class_body, parameters, children)
        if text == ":" and before in ("public", "protected", "private") and index == start + 1:
            return Declaration(range(start, index + 1))
        if has_initializer or class_body is not None:
            continue
        inside = range(index + 1, source.partner(index))
        if text in ("struct", "class", "union"):
            is_class = source.at(start) != "enum"
        elif text == "=":
            has_initializer = before != "operator"
        elif text == "(" and before not in ANNOTATIONS and parameters is None:
            parameters = inside
        elif text == ":" and parameters is not None:
            in_member_initializers = True
        elif text == "{":
            whole = range(start, max(index, inside.stop) + 1)
            head = source.texts(range(start, index))
            if "namespace" in head[:2] or (len(head) == 2 and head[0] == "extern"):
                opening = source.spell(range(start, index))
                return Declaration(whole, inside, None, parse(source, inside), opening)
            if parameters is not None:
                if not in_member_initializers or before in (")", "}", "..."):
                    return Declaration(whole, inside, parameters)
            elif is_class:
                class_body = inside
    return Declaration(range(start, stop))
