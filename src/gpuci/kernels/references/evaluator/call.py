"""Calls the user's function, and works out from what it does what each output should be."""

import importlib
import importlib.util
import inspect
import keyword
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gpuci.errors import did_you_mean
from gpuci.kernels.references.evaluator.arrays import Array, initial
from gpuci.kernels.references.messages import Argument, BadReference

Function = Callable[..., object]


def load(folder: Path, reference: str) -> Function:
    """The file can import from its own folder, and from the project's."""
    file, _, name = reference.rpartition(":")
    function: object = getattr(_import(folder, (folder / file).resolve()), name, None)
    if not callable(function):
        raise BadReference("is not a function")
    return function


def _import(folder: Path, path: Path) -> ModuleType:
    top = next(each for each in path.parents if not (each / "__init__.py").exists())
    parts = path.relative_to(top).with_suffix("").parts
    sys.path[:0] = map(str, dict.fromkeys([top, path.parent, folder]))
    if len(parts) > 1 and all(map(str.isidentifier, parts)):  # so that relative imports work
        return importlib.import_module(".".join(parts))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return module


def expected_outputs(
    function: Function, arguments: Sequence[Argument], params: Mapping[str, object]
) -> dict[str, Array | None]:
    """None for an output that the function says is not to be compared."""
    positions = {_in_python(each.name): number for number, each in enumerate(arguments)}
    others = {**{_in_python(name): value for name, value in params.items()}, "params": dict(params)}
    signature = _signature(function)
    given: dict[str, Any] = {}
    for name in _names_to_give(signature, list(positions), list(others)):
        at = positions.get(name)
        given[name] = others[name] if at is None else initial(arguments[at], at)
    first = [each for each in signature.parameters.values() if each.kind is each.POSITIONAL_ONLY]
    named = dict(given)
    by_position = [named.pop(each.name, each.default) for each in first]
    returned = function(*by_position, **named)

    outputs = [each for each in arguments if each.is_output]
    expected = _by_name(returned, [each.name for each in outputs])
    filled = {
        each.name: _as_filled(given[name], each, positions[name])
        for each in outputs
        if each.name not in expected and (name := _in_python(each.name)) in given
    }
    if returned is None and all(each is None for each in filled.values()):
        raise BadReference(
            "returned nothing, and filled no output in place. "
            f"Return what `{outputs[0].name}` should be, or assign to `{outputs[0].name}[:]`"
        )
    for output in (each for each in outputs if each.name not in expected):
        if filled.get(output.name) is None and not _may_stay(output, filled, returned):
            raise BadReference(
                f"gave nothing for `{output.name}`. Return it too, or fill it in place. "
                "To leave it unchecked, return None for it in a dict"
            )
        expected[output.name] = given[_in_python(output.name)]
    if all(each is None for each in expected.values()):
        raise BadReference("gave None for every output, which checks nothing")
    return {name: _as_array(value, name) for name, value in expected.items()}


def _in_python(name: str) -> str:
    """`in` and `lambda` are common names in C++."""
    return f"{name}_" if keyword.iskeyword(name) else name


def _signature(function: Function) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        raise BadReference("does not name its parameters. Wrap it in a `def`") from None


def _names_to_give(signature: inspect.Signature, own: list[str], others: list[str]) -> list[str]:
    names = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names += own
        elif parameter.kind is parameter.VAR_POSITIONAL:
            continue
        elif name in own or name in others:
            names.append(name)
        elif parameter.default is parameter.empty:
            raise BadReference(
                f"takes `{name}`, which is neither a parameter of the kernel nor in `params`. "
                + did_you_mean(name, [*own, *others])
            )
    return list(dict.fromkeys(names))


def _by_name(returned: object, outputs: list[str]) -> dict[str, object]:
    if returned is None:
        return {}
    if isinstance(returned, Mapping):
        spellings = {spelling: name for name in outputs for spelling in (name, _in_python(name))}
        for key in returned.keys() - spellings:
            raise BadReference(
                f"returned `{key}`, which is not an `out` or `inout` buffer. "
                + did_you_mean(str(key), outputs)
            )
        return {spellings[key]: value for key, value in returned.items()}
    is_several = isinstance(returned, tuple) or (isinstance(returned, list) and len(outputs) > 1)
    values: Any = returned if is_several else [returned]
    if len(values) != len(outputs):
        raise BadReference(
            f"returned {len(values)} {'value' if len(values) == 1 else 'values'}, but the "
            f"outputs are: {', '.join(outputs)}. Return a tuple in that order, or a dict by name"
        )
    return dict(zip(outputs, values, strict=True))


def _as_filled(array: Array, output: Argument, position: int) -> Array | None:
    """None if the function did not change the array."""
    as_bits = f"u{array.itemsize}"
    untouched = array.view(as_bits).reshape(-1) == initial(output, position).view(as_bits).ravel()
    # A small integer can equal its poison by chance, and a bool has none here.
    if output.mode == "out" and array.itemsize >= 4 and untouched.any() and not untouched.all():
        raise BadReference(
            f"left {np.count_nonzero(untouched):,} of {array.size:,} values of `{output.name}` "
            f"unwritten, first at {output.name}[{untouched.argmax() // output.lanes}]"
        )
    is_all_false = output.mode == "out" and output.kind == "bool"
    return None if untouched.all() and not is_all_false else array


def _may_stay(output: Argument, filled: Mapping[str, object], returned: object) -> bool:
    """A function that works in place may have had no cause to change one of its buffers."""
    return returned is None and output.mode == "inout" and output.name in filled


def _as_array(value: object, name: str) -> Array | None:
    try:
        return None if value is None else np.asarray(value)
    except (TypeError, ValueError) as error:
        raise BadReference(f"gave something for `{name}` that is not an array: {error}") from None
