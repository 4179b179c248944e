"""The uses of variables that nvcc refuses in device code."""

from __future__ import annotations

import re

from ..cuda_to_cpu.dialect import Dialect
from ..cuda_to_cpu.variables import ON_DEVICE
from ..cxx.declarations import TYPE_WORDS
from .names import Names
from .reach import Use

INDICES = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
_ASSIGNMENT = re.compile(r"[-+*/%&|^]?=")


class VariableRules:
    def __init__(self, names: Names, dialect: Dialect) -> None:
        self._names, self._source, self._dialect = names, names.source, dialect

    def broken(self, use: Use) -> str | None:
        name = self._source.at(use.at)
        if self._is_host_variable(use):
            return f"device code uses `{name}`, a host variable. Pass it, or make it __device__"
        if self._writes_constant(use):
            return f"device code cannot write to `{name}`"
        if self._dialect.is_cuda and (bound := self._variable_bound(use)):
            return f"in device code an array's size must be a constant, and `{bound}` is not"
        return None

    def _is_host_variable(self, use: Use) -> bool:
        variable = self._names.variable(use.body, use.at)
        if not variable or variable.specifiers & (ON_DEVICE | {"__shared__", "template", "&"}):
            return False
        words, is_pointer = variable.specifiers, self._source.at(variable.name - 1) == "*"
        if "constexpr" in words or ("const" in words and not is_pointer):
            # nvcc folds a constant number, but not an element of a constant array.
            is_indexed = self._source.at(variable.name + 1) == self._source.at(use.at + 1) == "["
            subscript = self._source.inside(use.at + 1)
            is_variable = any(self._is_variable(use, at) for at in subscript)
            return self._dialect.is_cuda and is_indexed and is_variable
        return not words & (self._names.constant_types | {"texture", "surface"})

    def _writes_constant(self, use: Use) -> bool:
        source, is_index = self._source, self._source.at(use.at) in INDICES
        operator = use.at + (3 if is_index else 1)
        is_statement = source.at(use.at - 1) in (";", "{", "}") and self._dialect.is_cuda
        if not is_statement or not _ASSIGNMENT.fullmatch(source.at(operator)):
            return False
        if is_index:
            return self._names.is_undeclared(use.body, use.at)
        variable = self._names.variable(use.body, use.at)
        words = variable.specifiers if variable else frozenset()
        return "__constant__" in words and bool(words & TYPE_WORDS)

    def _variable_bound(self, use: Use) -> str | None:
        """If an array is declared here, the variable that its size depends on."""
        source, start = self._source, use.at
        if source.at(start + 1) != "[" or start not in use.body.declared.get(source.at(start), ()):
            return None
        while source.is_name(start - 1):
            start -= 1
        has_type = start < use.at and source.at(start) not in ("else", "do", "return", "delete")
        if not has_type or source.at(start - 1) not in (";", "{", "}"):
            return None
        bound = source.inside(use.at + 1)
        if {"sizeof", "decltype"}.intersection(source.texts(bound)):
            return None
        return next((source.at(at) for at in bound if self._is_variable(use, at)), None)

    def _is_variable(self, use: Use, index: int) -> bool:
        """Whether a name is surely no constant: a built-in index, or a plain local integer."""
        source, name = self._source, self._source.at(index)
        if name in INDICES or (name == "warpSize" and self._dialect.is_cuda):
            return self._names.is_undeclared(use.body, index)
        places = use.body.declared.get(name, [])
        if not places or source.at(index - 1) in (".", "->", "::") or places[0] > index:
            return False
        return all(self._declares_plain_integer(use, at) for at in places)

    def _declares_plain_integer(self, use: Use, index: int) -> bool:
        source, start = self._source, index
        while source.at(start - 1) in ("int", "unsigned", "long", "size_t"):
            start -= 1
        is_template_parameter = index < use.body.function.declaration.name.start
        starts_declaration = source.at(start - 1) in ("(", ",", ";", "{", "}")
        return start < index and starts_declaration and not is_template_parameter
