"""What nvcc refuses in the declaration of a kernel, a lambda or a device variable."""

from __future__ import annotations

from typing import Iterator

from ..cuda_to_cpu.dialect import Dialect
from ..cuda_to_cpu.variables import ON_DEVICE, Variable
from ..cxx.declarations import ANNOTATIONS, TYPE_WORDS, declared_name, holds_value, spaces
from ..cxx.functions import DEVICE, HOST, KERNEL, Function, is_specialisation
from ..cxx.statements import statement_around
from ..cxx.tokens import Refused, Source
from .names import Names

_SIZES = frozenset({"char", "short", "long", "float", "double"})


def broken_declarations(names: Names, dialect: Dialect) -> Iterator[Refused]:
    source = names.source
    for function in names.own:
        if fault := _function_fault(names, function, dialect):
            yield Refused(source.tokens[function.declaration.name.start], fault)
        for index in function.declaration.body or ():
            if dialect.is_cuda and (fault := _local_fault(source, index, dialect)):
                yield Refused(source.tokens[index], fault)
    yield from _shared_variables(names)
    if dialect.is_cuda:
        yield from _initial_values(names)


def _function_fault(names: Names, function: Function, dialect: Dialect) -> str | None:
    source, declaration, name = names.source, function.declaration, function.name
    written, head = spaces(source, declaration), source.texts(declaration.head)
    if not function.is_kernel:
        if "__launch_bounds__" in head and function.spaces == DEVICE and dialect.is_cuda:
            return "only a kernel can have __launch_bounds__"
        return None
    if written != KERNEL and "__global__" in written:
        return f"the kernel `{name}` cannot be __host__ or __device__ too"
    if not written and not is_specialisation(source, declaration) and "friend" not in head:
        return f"`{name}` is declared both with and without __global__" if dialect.is_cuda else None
    assert declaration.parameters is not None
    after = source.texts(range(declaration.parameters.stop + 1, declaration.head.stop))
    if _returns_a_value(source, function, after, dialect):
        return f"the kernel `{name}` must return void"
    if function.parameter_types[-1:] == (("...",),) and dialect.is_cuda:
        return f"the kernel `{name}` cannot take `...`"
    if after[-1:] == ["try"]:
        return "device code cannot use `try`"
    if name in ("operator", "operator()"):
        return "an operator cannot be a kernel"
    if function.is_member and function.scopes[-1] in names.classes:
        is_static = any("static" in each.specifiers for each in names.functions[name])
        if dialect.is_cuda or not is_static:
            return f"the kernel `{name}` cannot be a member of a class"
    if not dialect.is_cuda:
        return None
    if "friend" in head and declaration.is_function:
        return f"the kernel `{name}` cannot be defined in a friend declaration"
    takes_rvalue = any(each[-2:] == ("&", "&") for each in function.parameter_types)
    if takes_rvalue and not function.is_template:
        return f"the kernel `{name}` cannot take an rvalue reference"
    if after[:1] in (["noexcept"], ["throw"]) or "constexpr" in function.specifiers:
        return f"the kernel `{name}` can be neither noexcept nor constexpr"
    return None


def _returns_a_value(
    source: Source, kernel: Function, after_parameters: list[str], dialect: Dialect
) -> bool:
    """A type's name may stand for void. If not, the C++ compiler refuses the translated body."""
    lead = range(kernel.declaration.span.start, kernel.declaration.name.start)
    words = {source.at(at) for at in source.outside_angles(lead)}
    if "->" in after_parameters:
        words = set(after_parameters[after_parameters.index("->") :][:2])
    harmless = {"void", "const"} if dialect.is_cuda else {"void", "const", "auto"}
    return bool(words & (TYPE_WORDS - harmless | {"*"}))


def _local_fault(source: Source, index: int, dialect: Dialect) -> str | None:
    text = source.at(index)
    if text not in ON_DEVICE | HOST:
        return None
    if source.at(index - 1) == "]" and source.at(index - 2) != "]":
        fault = f"a {text} lambda needs --extended-lambda. Add it to `nvcc_flags`"
        return None if dialect.device_lambdas else fault
    words = source.texts(statement_around(source, index))
    if text in ON_DEVICE and not {"static", "extern", "__shared__", "(", "{"}.intersection(words):
        return f"a {text} variable in a function must be static"
    return None


def _shared_variables(names: Names) -> Iterator[Refused]:
    source = names.source
    dynamic: dict[tuple[tuple[str, ...], str], frozenset[str]] = {}
    for keyword, token in enumerate(source.tokens):
        if token.text != "__shared__" or not names.is_own(keyword):
            continue
        statement = statement_around(source, keyword)
        words = [source.at(at) for at in source.outside_angles(statement)]
        last = source.partner(statement.stop - 1)
        is_call = source.at(last) == "(" and holds_value(source, last)
        if "=" in words or source.at(last) == "{" or (is_call and words[-2] not in ANNOTATIONS):
            yield Refused(token, "a __shared__ variable cannot have an initial value")
        name = source.at(declared_name(source, statement) or -1)
        is_plain = (TYPE_WORDS | {"extern", "__shared__", "[", name}).issuperset(words)
        if is_plain and "extern" in words and (function := names.function_around(keyword)):
            kind = _SIZES.intersection(words)
            key = function.scopes, name
            if not function.is_template and dynamic.setdefault(key, kind) != kind:
                yield Refused(token, f"`extern __shared__ {name}` has another type elsewhere")


def _initial_values(names: Names) -> Iterator[Refused]:
    for variable in (each for namesakes in names.variables.values() for each in namesakes):
        if variable.specifiers & ON_DEVICE and _runs_code(names, variable):
            message = "the initial value of a variable on the device must be a constant"
            yield Refused(names.source.tokens[variable.name], message)


def _runs_code(names: Names, variable: Variable) -> bool:
    """Whether initialising the variable calls a function, or a constructor that does something."""
    source, words = names.source, variable.specifiers
    if source.at(variable.name + 1) == "=" and source.at(variable.name + 3) == "(":
        callees = names.functions.get(source.at(variable.name + 2), [])
        is_free = bool(callees) and not any(each.is_member for each in callees)
        return is_free and not any("constexpr" in each.specifiers for each in callees)
    if words & {"*", "&", "extern", "template", "__shared__"}:
        return False
    kind = source.at(variable.name - 1)
    constructors = names.functions.get(kind, []) if names.classes[kind] == 1 else []
    is_busy = [
        bool(each.declaration.body) and "constexpr" not in each.specifiers for each in constructors
    ]
    is_default_made = source.at(variable.name + 1) in (";", "[")
    return {"std", "vector"} <= words or (is_default_made and bool(is_busy) and all(is_busy))
