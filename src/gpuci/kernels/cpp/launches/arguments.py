"""The command line of the launcher (native/harness/launcher.cu)."""

import struct
from collections.abc import Sequence

from gpuci.config.expressions import Number
from gpuci.config.launches import Buffer, Launch
from gpuci.kernels.cpp.launches.match import LaunchMismatch
from gpuci.results.readers.program import Parameter, Signature

# Positive and below one suits the most functions: logarithms, roots, inverse sines.
_REAL_RANGE = (0.1, 0.9)
_INTEGER_RANGE = (0, 99)


def unpassable(names: Sequence[str], signature: Signature) -> str | None:
    """Why no launch could be written for this kernel, if none could."""
    for name, parameter in zip(names, signature.parameters, strict=True):
        if parameter.kind == "pointer" or (parameter.kind == "other" and not parameter.pointer):
            what = "points to pointers" if parameter.pointer else "is a struct"
            return f"`{name}` {what}, which gpuci cannot build. Give the file a main()"
    return None


def launcher_arguments(
    number: int, launch: Launch, names: Sequence[str], signature: Signature, dump: str | None = None
) -> list[str]:
    """`dump` is the file to write its outputs to."""
    reference = launch.reference
    # Only a function can vouch for a NaN. The same kernel elsewhere would just repeat it.
    words: list[object] = ["--allow-nan"] if reference and reference.is_function else []
    words += ["--dump", dump] if dump else []
    words += [number, launch.label]
    words += [*(*launch.grid, 1, 1)[:3], *(*launch.block, 1, 1)[:3]]
    words += [launch.shared_bytes, launch.bytes, launch.flops]
    for name, parameter in zip(names, signature.parameters, strict=True):
        value = launch.args[name]
        try:
            words += (
                _buffer(value, parameter, bool(reference))
                if isinstance(value, Buffer)
                else [encode_value(value, parameter)]
            )
        except ValueError as error:
            raise LaunchMismatch(f"in the launch of `{launch.kernel}`, `{name}` {error}.") from None
    return [str(word) for word in words]


def range_of(buffer: Buffer, parameter: Parameter) -> tuple[Number, Number]:
    whole = (0, 1) if parameter.kind == "bool" else _INTEGER_RANGE
    return buffer.range or (_REAL_RANGE if parameter.is_real else whole)


def _buffer(buffer: Buffer, parameter: Parameter, has_reference: bool) -> list[object]:
    if not parameter.pointer:
        raise ValueError("is not a pointer. Give it a value")
    if parameter.constant and buffer.mode != "in":
        raise ValueError(f"points to const, so it cannot be `{buffer.mode}`")
    if buffer.range and parameter.kind == "other":
        raise ValueError(
            "points to a struct or to void, which is filled with zeros. Remove `range`"
        )
    for bound in buffer.range or ():
        _encode(bound, parameter)
    fill = "poison" if buffer.mode == "out" else "index" if buffer.indexed else "random"
    if has_reference:
        fill = {"in": "input", "out": "output"}.get(buffer.mode, fill)
    return [buffer.size, fill, *range_of(buffer, parameter)]


def encode_value(numbers: list[Number], parameter: Parameter) -> str:
    if parameter.pointer:
        raise ValueError("is a pointer. Give it a buffer, as in {size: 1024}")
    if len(numbers) != parameter.lanes:
        raise ValueError(f"takes {parameter.lanes} values, not {len(numbers)}")
    return b"".join(_encode(number, parameter) for number in numbers).hex()


def _encode(number: Number, parameter: Parameter) -> bytes:
    try:
        if parameter.kind == "bfloat":
            bits = int.from_bytes(struct.pack("<f", number), "little")
            return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to_bytes(2, "little")
        if parameter.kind == "float":
            return struct.pack({2: "<e", 4: "<f", 8: "<d"}[parameter.lane_bytes], number)
        if number == int(number) and (parameter.kind != "bool" or number in (0, 1)):
            return int(number).to_bytes(
                parameter.lane_bytes, "little", signed=parameter.kind == "int"
            )
    except (OverflowError, KeyError):
        pass
    raise ValueError(f"cannot hold {number}")
