"""Lists the kernels that a file defines."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Iterator

from .declarations import (
    Declaration,
    declared_name,
    function_name,
    parse,
    spaces,
    walk,
    without_default,
)
from .tokens import Source

_INDEX_VARIABLES = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
_TYPE_WORD = re.compile(
    "void|bool|char|short|int|long|signed|unsigned|float|double|const|volatile|__restrict__"
)


@dataclass
class Kernel:
    # As written inside its namespaces, with template arguments if it is an instantiation.
    name: str
    # The text that opens each namespace around it.
    scopes: list[str]
    file: str
    line: int
    in_header: bool
    parameter_names: list[str]
    parameter_types: list[str]
    # Empty unless it is a template that needs arguments.
    template_parameters: list[str]
    # Whether it is an explicit instantiation or specialisation of another.
    instantiates: bool
    # A specialisation has a body of its own, so running it does not test the template's.
    has_body: bool
    # These three take in the device functions that it calls.
    multidimensional: bool
    dynamic_shared: bool
    asserts: bool


def kernels(source: Source) -> list[Kernel]:
    """The kernels of the file and its headers, less those of libraries."""
    declarations = [
        (declaration, scopes)
        for declaration, scopes in walk(parse(source))
        if not _is_library(source, declaration)
    ]
    by_name: dict[str, list[range]] = defaultdict(list)
    for declaration, _ in declarations:
        if declaration.is_function:
            by_name[source.at(function_name(source, declaration).start)].append(declaration.span)
        elif "__shared__" in source.texts(declaration.span) and declaration.body is None:
            by_name[source.at(declared_name(source, declaration.span) or -1)].append(
                declaration.span
            )
    return [
        _describe(source, declaration, list(scopes), by_name)
        for declaration, scopes in declarations
        if "__global__" in spaces(source, declaration)
        and (declaration.is_function or _is_instantiation(source, declaration))
    ]


def _is_library(source: Source, declaration: Declaration) -> bool:
    """A toolkit's headers are not always system headers, but their kernels are all templates."""
    first = source.tokens[declaration.span.start]
    if first.file in source.own_names:
        return False
    is_template = source.texts(declaration.span[:2]) == ["template", "<"]
    is_gpucis = "/native/cpu/include/" in first.file
    return (
        is_gpucis
        or first.file in source.system_headers
        or (os.path.isabs(first.file) and is_template)
    )


def _is_instantiation(source: Source, declaration: Declaration) -> bool:
    first, second = source.at(declaration.span.start), source.at(declaration.span.start + 1)
    return first == "template" and second != "<" and declaration.parameters is not None


def _reachable(source: Source, span: range, by_name: dict[str, list[range]]) -> Iterator[int]:
    """The tokens of a kernel and, going by name, of all that it mentions."""
    pending, seen = [span], {span}
    while pending:
        for index in pending.pop():
            yield index
            found = set(by_name.get(source.at(index), ())) - seen
            seen |= found
            pending += found


def _describe(
    source: Source, kernel: Declaration, scopes: list[str], by_name: dict[str, list[range]]
) -> Kernel:
    assert kernel.parameters is not None
    name = function_name(source, kernel)
    parameters = _items(source, kernel.parameters)
    reached = list(_reachable(source, kernel.span, by_name))
    start = kernel.span.start
    template = []
    if source.texts(range(start, start + 2)) == ["template", "<"]:
        template = _items(source, range(start + 2, source.closing_angle(start + 1, name.start)))
    all_defaulted = template and all("=" in source.texts(item) for item in template)
    return Kernel(
        name=source.spell(name) + ("<>" if all_defaulted else ""),
        scopes=scopes,
        file=source.tokens[name.start].file,
        line=source.tokens[name.start].line,
        in_header=source.tokens[name.start].file not in source.own_names,
        parameter_names=[
            _parameter_name(source, item) or f"arg{position}"
            for position, item in enumerate(parameters)
        ],
        parameter_types=[source.spell(without_default(source, item)) for item in parameters],
        template_parameters=[] if all_defaulted else [source.spell(item) for item in template],
        instantiates=source.at(start) == "template" and not template,
        has_body=kernel.is_function,
        multidimensional=any(
            source.at(index) in _INDEX_VARIABLES and source.at(index + 2) in ("y", "z")
            for index in reached
        ),
        dynamic_shared=any(
            source.at(index) == "extern" and "__shared__" in source.texts(range(index, index + 12))
            for index in reached
        ),
        asserts=any(source.at(index) == "__assert_fail" for index in reached),
    )


def _items(source: Source, span: range) -> list[range]:
    return [] if source.texts(span) in ([], ["void"]) else source.split_commas(span)


def _parameter_name(source: Source, parameter: range) -> str | None:
    name = declared_name(source, parameter)
    if name is None or _TYPE_WORD.fullmatch(source.at(name)) or source.at(name - 1) == "::":
        return None
    is_the_type = set(source.texts(range(parameter.start, name))) <= {"const", "volatile"}
    return None if is_the_type else source.at(name)
