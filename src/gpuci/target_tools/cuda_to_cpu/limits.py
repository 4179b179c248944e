"""Adds static assertions, so that the C++ compiler refuses what is too big for nvcc."""

from __future__ import annotations

from collections import Counter

from ..cxx.declarations import Declaration, declared_name, parameter_name, parameters_of
from ..cxx.edits import Edits, quote
from ..cxx.statements import statement_around
from ..cxx.tokens import Source
from .dialect import Dialect
from .variables import device_variables

_SHARED_BYTES = 48 << 10
_CONSTANT_BYTES = 64 << 10


def parameters_fit(source: Source, kernel: Declaration, dialect: Dialect) -> str:
    """A statement for the start of the kernel's body. It counts no padding."""
    sizes = []
    for parameter in parameters_of(source, kernel):
        words = {source.at(at) for at in source.outside_angles(parameter)}
        name = parameter.start if len(parameter) == 1 else parameter_name(source, parameter)
        if words & {"*", "&", "(", "["}:
            sizes.append("sizeof(void*)")
        elif name is not None and source.at(name) != "auto":
            size = f"sizeof({source.at(name)})"
            sizes.append(f"({size} + ... + 0)" if "..." in words else size)
    limit = 32764 if dialect.arch >= 700 else 4096
    return _at_most(sizes, limit, "a kernel's parameters") if dialect.is_cuda else ""


def limit_memory(
    source: Source, edits: Edits, declarations: list[Declaration], kernels: list[Declaration]
) -> None:
    """Shared variables in branches or other functions may be unused. The runtime counts those."""
    for kernel in kernels:
        _limit_shared(source, edits, kernel.body or range(0))
    for each in declarations:
        if each.body is None:
            _limit_shared(source, edits, each.span, users=range(len(source.tokens)))
    for each, variable in device_variables(source, declarations):
        is_plain = "template" not in variable.specifiers and not variable.scopes
        if "__constant__" in variable.specifiers and is_plain:
            size = [f"sizeof({source.at(variable.name)})"]
            edits.after(each.span.stop - 1, _at_most(size, _CONSTANT_BYTES, "constant memory"))


def _limit_shared(source: Source, edits: Edits, span: range, users: range | None = None) -> None:
    sizes = []
    for keyword in (at for at in source.top_level(span) if source.at(at) == "__shared__"):
        statement = statement_around(source, keyword)
        if {"extern", "template"}.intersection(source.texts(statement)):
            continue
        mentions = Counter(source.texts(users or span))
        for part in source.split_commas(statement):
            name = source.at(declared_name(source, part) or -1)
            sizes += [f"sizeof({name})"] if mentions[name] > 1 else []
        edits.after(statement.stop, _at_most(sizes, _SHARED_BYTES, "static shared memory"))


def _at_most(sizes: list[str], limit: int, what: str) -> str:
    message = quote(f"{what} must fit in {limit:,} bytes")
    return f"static_assert({' + '.join(sizes)} <= {limit}, {message});" if sizes else ""
