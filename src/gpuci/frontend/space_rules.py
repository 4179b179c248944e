"""What nvcc refuses in a function's body: code that belongs on the other side."""

from __future__ import annotations

import re
from typing import Iterator

from .declarations import TYPE_WORDS
from .declarators import opens_lambda
from .dialect import Dialect
from .functions import DEVICE, HOST, KERNEL
from .launches import launch_arguments
from .library_rules import DEVICE_ONLY, library_fault
from .names import Names
from .reach import Reach, Use
from .tokens import Refused
from .variables import ON_DEVICE

_INDICES = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
_NOT_ON_DEVICE = frozenset({"throw", "try", "typeid", "dynamic_cast", "thread_local"})
_ASSIGNMENT = re.compile(r"[-+*/%&|^]?=")
_RELAXED = ". Add --expt-relaxed-constexpr to `nvcc_flags` to allow it"


class SpaceRules:
    def __init__(self, names: Names, dialect: Dialect) -> None:
        self._names, self._source, self._dialect = names, names.source, dialect
        self._reach = Reach(names, dialect)

    def broken(self, side: frozenset[str]) -> Iterator[Refused]:
        """`side` is HOST or DEVICE: the one that the source was preprocessed for."""
        for function, uses in self._reach.uses.items():
            for use in uses:
                is_compiled = self._reach.is_compiled(use, side)
                if side == DEVICE:
                    fault = is_compiled and (self._launch(use) or self._on_device(use))
                elif use.spaces >= HOST and (is_compiled or not function.is_template):
                    fault = self._launch(use) or self._on_host(use, is_compiled)
                else:
                    continue
                if fault:
                    yield Refused(self._source.tokens[use.at], fault)

    def _launch(self, use: Use) -> str | None:
        name, kinds = self._source.at(use.at), {each.spaces for each in use.callees}
        if use.call == "(" and kinds == {KERNEL}:
            return f"`{name}` is a kernel, so a call of it needs <<<grid, block>>>"
        if use.call != "<<<":
            return None
        if kinds and all(kinds) and KERNEL not in kinds:
            return f"`{name}` is launched, but it is not a __global__ function"
        if use.spaces == DEVICE and not self._dialect.relocatable:
            return "a launch from device code needs -rdc=true. Add it to `nvcc_flags`"
        if use.spaces == HOST and self._dialect.is_cuda and self._passes_host_lambda(use):
            return f"a lambda that is passed to the kernel `{name}` needs __device__"
        return None

    def _passes_host_lambda(self, launch: Use) -> bool:
        source = self._source
        opening = launch_arguments(source, launch.at)
        for argument in source.split_commas(source.inside(opening)) if opening else ():
            start = argument.start
            places = launch.body.declared.get(source.at(start), []) if len(argument) == 1 else []
            if len(places) == 1 and source.texts(range(places[0] - 1, places[0] + 2))[::2] == [
                "auto",
                "=",
            ]:
                start = places[0] + 2
            if opens_lambda(source, start):
                rest = source.top_level(range(start, len(source.tokens)))
                end = next((at for at in rest if source.at(at) in ("{", "__device__")), start)
                if source.at(end) == "{" and source.at(source.partner(end) + 1) != "(":
                    return True
        return False

    def _on_host(self, use: Use, is_compiled: bool) -> str | None:
        name, function = self._source.at(use.at), use.body.function
        is_builtin = name in _INDICES or (name == "warpSize" and self._dialect.is_cuda)
        if is_builtin and is_compiled and self._names.is_undeclared(use.body, use.at):
            return f"`{name}` exists only in device code"
        if name == "__shared__" and use.spaces == HOST:
            return "a host function cannot have a __shared__ variable"
        # Compilers put off, or only warn of, what such a function calls.
        if use.spaces != HOST and (function.is_template or not self._dialect.is_cuda):
            return None
        is_intrinsic = DEVICE_ONLY.fullmatch(name) and self._names.is_undeclared(use.body, use.at)
        if use.call == "(" and (is_intrinsic or self._calls_only(use, DEVICE)):
            return f"host code calls `{name}`, which is a __device__ function"
        return None

    def _on_device(self, use: Use) -> str | None:
        source, name = self._source, self._source.at(use.at)
        if name in _NOT_ON_DEVICE and source.texts(range(use.at + 1, use.at + 3)) != ["(", ")"]:
            is_sure = self._dialect.is_cuda or name in ("throw", "try")
            return f"device code cannot use `{name}`" if is_sure else None
        if self._is_host_variable(use):
            return f"device code uses `{name}`, a host variable. Pass it, or make it __device__"
        if self._writes_constant(use):
            return f"device code cannot write to `{name}`"
        if self._dialect.is_cuda and (bound := self._variable_bound(use)):
            return f"in device code an array's size must be a constant, and `{bound}` is not"
        if self._calls_only(use, DEVICE) and self._is_undefined(name):
            return (
                f"`{name}` is not defined in this file, so device code needs -rdc=true to call it"
            )
        if use.spaces != DEVICE:  # nvcc only warns of what such a function calls
            return None
        if use.call == "(" and self._calls_only(use, HOST):
            return f"device code calls `{name}`, which is a host function. Mark it __device__"
        if use.call == "(" and self._calls_only(use, HOST, constexpr=True):
            return f"device code calls `{name}`, a constexpr host function{_RELAXED}"
        return library_fault(self._names, use, self._dialect) if self._dialect.is_cuda else None

    def _calls_only(self, use: Use, spaces: frozenset[str], constexpr: bool = False) -> bool:
        if not use.callees or any(each.spaces != spaces for each in use.callees):
            return False
        if self._dialect.relaxed_constexpr or not constexpr:
            return not constexpr and not any("constexpr" in each.specifiers for each in use.callees)
        # One with no body may be an object, as in `constexpr Scale twice(kTwo);`.
        return all(
            "constexpr" in each.specifiers and each.declaration.is_function for each in use.callees
        )

    def _is_undefined(self, name: str) -> bool:
        namesakes = self._names.functions.get(name, [])
        is_declared_only = namesakes and not any(each.declaration.is_function for each in namesakes)
        return bool(is_declared_only) and not self._dialect.relocatable

    def _is_host_variable(self, use: Use) -> bool:
        variable = self._names.variable(use.body, use.at)
        if not variable or variable.specifiers & (ON_DEVICE | {"__shared__", "template", "&"}):
            return False
        if variable.specifiers & {"const", "constexpr"}:
            # nvcc folds a constant number, but not an element of a constant array.
            is_indexed = self._source.at(variable.name + 1) == self._source.at(use.at + 1) == "["
            subscript = self._source.inside(use.at + 1)
            is_variable = any(self._is_variable(use, at) for at in subscript)
            return self._dialect.is_cuda and is_indexed and is_variable
        return not variable.specifiers & (self._names.constant_types | {"texture", "surface"})

    def _writes_constant(self, use: Use) -> bool:
        source, is_index = self._source, self._source.at(use.at) in _INDICES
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
        """What makes the size of an array that is declared here vary."""
        source, start = self._source, use.at
        if source.at(start + 1) != "[" or start not in use.body.declared.get(source.at(start), ()):
            return None
        while source.is_name(start - 1):
            start -= 1
        if (
            start == use.at
            or source.at(start - 1) not in (";", "{", "}")
            or source.at(start) in ("else", "do", "return", "delete")
        ):
            return None
        bound = source.inside(use.at + 1)
        if {"sizeof", "decltype"}.intersection(source.texts(bound)):
            return None
        return next((source.at(at) for at in bound if self._is_variable(use, at)), None)

    def _is_variable(self, use: Use, index: int) -> bool:
        """Whether a name is surely no constant: a built-in index, or a plain local integer."""
        source, name = self._source, self._source.at(index)
        if name in _INDICES or (name == "warpSize" and self._dialect.is_cuda):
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
        return (
            start < index
            and not is_template_parameter
            and source.at(start - 1) in ("(", ",", ";", "{", "}")
        )
