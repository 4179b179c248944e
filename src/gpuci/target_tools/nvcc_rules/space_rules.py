"""What nvcc refuses in a function's body: code that belongs on the other side."""

from __future__ import annotations

from typing import Iterator

from ..cuda_to_cpu.dialect import Dialect
from ..cuda_to_cpu.launches import launch_arguments
from ..cxx.declarators import opens_lambda
from ..cxx.functions import DEVICE, HOST, KERNEL
from .library_rules import DEVICE_ONLY, library_fault
from .names import Names
from .reach import Reach, Use
from .variable_rules import INDICES, VariableRules

_NOT_ON_DEVICE = frozenset({"throw", "try", "typeid", "dynamic_cast", "thread_local"})
_RELAXED = ". Add --expt-relaxed-constexpr to `nvcc_flags` to allow it"


class SpaceRules:
    def __init__(self, names: Names, dialect: Dialect) -> None:
        self._names, self._source, self._dialect = names, names.source, dialect
        self._reach, self._variables = Reach(names, dialect), VariableRules(names, dialect)

    def broken(self, side: frozenset[str]) -> Iterator[tuple[Use, str, bool]]:
        """Each mistake, and whether it is certain. An uncertain one counts if its function runs.

        `side` is HOST or DEVICE: the one that the source was preprocessed for.
        """
        rule = self._on_device if side == DEVICE else self._on_host
        for function, uses in self._reach.uses.items():
            for use in uses:
                if use.spaces >= side and (mistake := self._launch(use) or rule(use)):
                    is_certain = self._is_certain(use, side)
                    is_in_lambda = side == DEVICE and function.spaces == HOST
                    if is_certain or not is_in_lambda:
                        yield use, mistake, is_certain

    def _is_certain(self, use: Use, side: frozenset[str]) -> bool:
        """nvcc finds some mistakes as it parses, and others only in the code that it emits."""
        name, function = self._source.at(use.at), use.body.function
        if side == HOST and self._calls_only(use, DEVICE) and use.call == "(":
            return not function.is_template  # in a template, nvcc compiles it to exit()
        if side == DEVICE and self._is_undefined(use):
            return self._reach.is_reached_from_kernel(function)
        is_parsed = bool(use.call) if side == HOST else name in ("throw", "try")
        if is_parsed and not function.is_template and (side == HOST or self._dialect.is_cuda):
            return True
        return self._reach.is_compiled(use, side)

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
            if len(places) == 1 and source.at(places[0] - 1) == "auto":
                start = places[0] + 2
            if opens_lambda(source, start):
                end = source.next_of(start, "{", "__device__")
                if source.at(end) == "{" and source.at(source.partner(end) + 1) != "(":
                    return True
        return False

    def _on_host(self, use: Use) -> str | None:
        name, function = self._source.at(use.at), use.body.function
        is_builtin = name in INDICES or (name == "warpSize" and self._dialect.is_cuda)
        if is_builtin and self._names.is_undeclared(use.body, use.at):
            return f"`{name}` exists only in device code"
        if name == "__shared__" and use.spaces == HOST:
            return "a host function cannot have a __shared__ variable"
        # For a __host__ __device__ function's calls, compilers defer the error or only warn.
        if use.spaces != HOST and (function.is_template or not self._dialect.is_cuda):
            return None
        is_intrinsic = DEVICE_ONLY.fullmatch(name) and self._names.is_undeclared(use.body, use.at)
        if use.call == "(" and (is_intrinsic or self._calls_only(use, DEVICE)):
            return f"host code calls `{name}`, which is a __device__ function"
        return None

    def _on_device(self, use: Use) -> str | None:
        source, name = self._source, self._source.at(use.at)
        if name in _NOT_ON_DEVICE and not source.reads(use.at + 1, "(", ")"):
            is_sure = self._dialect.is_cuda or name in ("throw", "try")
            return f"device code cannot use `{name}`" if is_sure else None
        if mistake := self._variables.broken(use):
            return mistake
        if self._is_undefined(use):
            return f"`{name}` is not defined in this file, so a call on the device needs -rdc=true"
        if use.spaces != DEVICE:  # for a __host__ __device__ function, nvcc only warns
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

    def _is_undefined(self, use: Use) -> bool:
        if self._dialect.relocatable or not self._calls_only(use, DEVICE):
            return False
        namesakes = self._names.functions[use.callees[0].name]
        return not any(each.declaration.is_function for each in namesakes)
