"""A launch's arguments as NumPy has them. The inputs are exactly native/harness/buffer.h's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuci.kernels.references.messages import Argument

Array = NDArray[Any]

# Large arrays are worked through in pieces, so that temporaries stay small.
PIECE = 1 << 18
POISON_BYTE = 0xA5
# Signalling NaNs, which no arithmetic produces. By the size of the type that holds them here.
_POISON_NANS = {4: 0x7F80_0025, 8: 0x7FF0_0000_0000_0025}


def held_as(argument: Argument) -> np.dtype[Any]:
    """NumPy has no bfloat16, and its half is slow. float32 holds both exactly."""
    if argument.is_real:
        return np.dtype(f"f{max(argument.lane_bytes, 4)}")
    if argument.kind in ("int", "uint"):
        return np.dtype(f"{argument.kind[0]}{argument.lane_bytes}")
    return np.dtype(bool if argument.kind == "bool" else np.uint8)


def shape_of(argument: Argument) -> tuple[int, ...]:
    width = argument.lane_bytes if argument.kind == "other" else argument.lanes
    return (argument.size, width) if width > 1 else (argument.size,)


def decode(raw: NDArray[np.uint8], argument: Argument) -> Array:
    """From the bytes that the device had."""
    if argument.kind == "bfloat":
        return (raw.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if argument.kind == "float":
        return raw.view(f"f{argument.lane_bytes}").astype(held_as(argument), copy=False)
    return raw != 0 if argument.kind == "bool" else raw.view(held_as(argument))


def rounded(values: Array, argument: Argument) -> Array:
    """The nearest that a floating-point argument's type can hold."""
    with np.errstate(all="ignore"):
        if argument.kind == "float":
            return values.astype(f"f{argument.lane_bytes}").astype(held_as(argument), copy=False)
        step = np.maximum(np.frexp(values)[1] - 8, -133)
        nearest: Array = np.ldexp(np.rint(np.ldexp(values, -step)), step)
        return nearest.astype(np.float32)


def initial(argument: Argument, position: int) -> Any:
    """What the kernel was given: an array, or a Python number for a plain value."""
    if argument.mode == "value":
        values = decode(np.frombuffer(bytearray.fromhex(argument.value), np.uint8), argument)
        return values if argument.lanes > 1 else values.item()
    array = np.zeros(shape_of(argument), held_as(argument))
    if argument.kind == "other":
        return array
    flat = array.reshape(-1)
    if argument.mode != "out":
        for start in range(0, flat.size, PIECE):
            indices = np.arange(start, min(start + PIECE, flat.size), dtype=np.uint64)
            flat[start : start + PIECE] = _random(indices, argument, position)
    elif argument.is_real:
        flat.view(f"u{flat.itemsize}").fill(_POISON_NANS[flat.itemsize])
    elif argument.kind != "bool":
        flat.view(np.uint8).fill(POISON_BYTE)
    return array


def _random(indices: NDArray[np.uint64], argument: Argument, position: int) -> Array:
    word = np.uint64
    z = (indices + word((position << 48) + 1)) * word(0x9E3779B97F4A7C15)
    z = (z ^ z >> word(30)) * word(0xBF58476D1CE4E5B9)
    z = (z ^ z >> word(27)) * word(0x94D049BB133111EB)
    fractions = ((z ^ z >> word(31)) >> word(11)) / 2.0**53
    low, high = float(argument.low), float(argument.high)
    if argument.is_real:
        return rounded(low + fractions * (high - low), argument)
    whole: Array = np.floor(low + fractions * (high - low + 1))
    return whole.astype(np.int64 if low < 0 else np.uint64)
