"""The parts of the C, C++ and CUDA libraries that only the host, or only the device, has."""

from __future__ import annotations

import re

from ..cuda_to_cpu.dialect import Dialect
from ..cxx.tokens import Source
from .names import Names
from .reach import Use

DEVICE_ONLY = re.compile(
    r"""__sync(threads\w*|warp) | __threadfence\w* | __shfl\w* | __activemask | __trap | __nanosleep
    | __(ballot|any|all|uni|match_a\w+|reduce_\w+)_sync | __ldg | clock64 | fdividef
    | atomic(Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)(_block|_system)?
    | __(popc|ffs|clz|brev)(ll)? | __u?(mul24|mulhi|sad) | __byte_perm | __dp4a
    | __(exp|exp10|log|log2|log10|sin|cos|tan|sincos|pow|fdivide|saturate)f
    | __[fd](add|sub|mul|div|rcp|sqrt|maf?)_r[nzud] | __(float|double|u?int|longlong)_as_[a-z]+
    | __(float|double|u?int|u?ll)2(float|double|u?int|u?ll)_r[nzud]""",
    re.VERBOSE,
)
_HOST_ONLY = re.compile(
    r"""s?rand | random | drand48 | exit | abort | getenv | time | u?sleep | calloc | realloc
    | f(printf|puts|open|close|read|write|flush) | puts | putchar | sn?printf | [fs]?scanf | qsort
    | str(len|n?cpy|n?cmp|cat|chr|str|to[dfl]) | mem(cmp|move) | ato[fil]
    | cuda(Memcpy|Memset|Memcpy(To|From)Symbol|Malloc(Managed|Host)|HostAlloc|SetDevice)
    | cuda(Device|Stream|Event)Synchronize | cudaDeviceReset""",
    re.VERBOSE,
)
_MASKLESS = re.compile(r"__(shfl(_up|_down|_xor)?|ballot|any|all)")
_SINCE = {700: re.compile(r"__match_a\w+_sync|__nanosleep"), 800: re.compile(r"__reduce_\w+_sync")}
_STREAMS = frozenset({"cout", "cerr", "clog", "cin"})
_CLASSES = re.compile(
    r"vector|string|(unordered_)?(map|set)|list|deque|queue|stack|mt19937|function|shared_ptr"
)
# --expt-relaxed-constexpr allows a host function only if it is constexpr.
_CONSTEXPR = re.compile(r"min|max|clamp")
_CONSTEXPR_IN_CXX20 = re.compile(r"swap|sort|fill|copy|reverse|accumulate|find")


def library_fault(names: Names, use: Use, dialect: Dialect) -> str | None:
    """For a name in device code."""
    source, name = names.source, names.source.at(use.at)
    in_std = _is_in_std(source, use.at)
    is_global = source.at(use.at - 1) != "::" and names.is_undeclared(use.body, use.at)
    if (in_std or is_global) and (name in _STREAMS or (use.call and _HOST_ONLY.fullmatch(name))):
        return f"device code uses `{name}`, which only the host has"
    if is_global and use.call:
        return _arch_fault(name, dialect.arch)
    kind = _std_class_used(source, use)
    if kind and (kind != "array" or not dialect.relaxed_constexpr):
        return f"device code uses `std::{kind}`, whose members are host functions"
    if in_std and (flags := _missing_flags(source, use.at, dialect)):
        return f"device code calls `std::{name}`, a host function. It needs {' and '.join(flags)}"
    return None


def _missing_flags(source: Source, index: int, dialect: Dialect) -> list[str]:
    """The flags that device code still needs to call this `std` function."""
    name, after = source.at(index), _after_arguments(source, index)
    relaxed = [] if dialect.relaxed_constexpr else ["--expt-relaxed-constexpr"]
    if source.at(after) != "(":
        return relaxed if name == "numeric_limits" and source.at(after + 2) == "(" else []
    if _CONSTEXPR_IN_CXX20.fullmatch(name):
        return relaxed if dialect.since_cxx20 else ["-std=c++20", *relaxed]
    return relaxed if _CONSTEXPR.fullmatch(name) else []


def _arch_fault(name: str, arch: int) -> str | None:
    if arch >= 700 and _MASKLESS.fullmatch(name):
        return f"`{name}` is gone since sm_70. Use `{name}_sync`, or set `archs` to an older one"
    for since, pattern in _SINCE.items():
        if arch < since and pattern.fullmatch(name):
            return f"`{name}` needs sm_{since // 10} or later"
    return None


def _std_class_used(source: Source, use: Use) -> str | None:
    """The class of an object that is made here, or whose member is called."""
    name = source.at(use.at)
    if _is_in_std(source, use.at) and _CLASSES.fullmatch(name):
        is_object = source.at(use.at - 3) in (";", "{", "}")
        return name if is_object and source.is_name(_after_arguments(source, use.at)) else None
    places = use.body.declared.get(name, [])
    if len(places) != 1 or places[0] >= use.at or source.at(use.at - 1) in (".", "->", "::"):
        return None
    calls_member = source.at(use.at + 1) == "." and source.at(use.at + 3) == "("
    if source.at(use.at + 1) != "[" and not calls_member:
        return None
    end = places[0] - (source.at(places[0] - 1) == "&")
    for at in range(use.body.function.declaration.span.start, end):
        kind = source.at(at)
        is_class = _is_in_std(source, at) and (kind == "array" or _CLASSES.fullmatch(kind))
        if is_class and _after_arguments(source, at) == end and source.at(places[0] + 1) != "[":
            return kind
    return None


def _is_in_std(source: Source, index: int) -> bool:
    """Not `cuda::std`."""
    return source.at(index - 2) == "std" and source.at(index - 1) == "::" != source.at(index - 3)


def _after_arguments(source: Source, name: int) -> int:
    is_template = source.at(name + 1) == "<" and _is_in_std(source, name)
    return (source.closing_angle(name + 1, len(source.tokens)) if is_template else name) + 1
