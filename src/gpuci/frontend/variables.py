"""Rewrites __shared__ variables, and makes the device's other variables known to the checks."""

from __future__ import annotations

from itertools import takewhile
from typing import Sequence

from .declarations import Declaration, declared_name
from .edits import RUNTIME, Edits, quote
from .tokens import Source

_ON_DEVICE = frozenset({"__device__", "__constant__", "__managed__"})
_NO_DEFINITION = frozenset({"extern", "typedef", "using", "__shared__", "friend"})
_BEFORE_A_LAMBDA = frozenset({"=", "(", ",", "{", "}", ";", "return", "?", ":", "+", "*"})


def rewrite_shared(source: Source, edits: Edits, keyword: int, local: bool) -> None:
    """`__shared__ T x[N];` becomes a typedef, and a reference to memory of that type."""
    start = keyword
    while start > 0 and source.at(start - 1) not in (";", "{", "}", ":"):
        start -= 1
    rest = source.top_level(range(keyword, len(source.tokens)))
    end = next((index for index in rest if source.at(index) == ";"), keyword)
    dynamic = "extern" in source.texts(range(start, end))
    for index in source.top_level(range(start, end)):
        if source.at(index) in ("extern", "static"):
            edits.erase(range(index, index + 1))
        elif source.at(index) in ("alignas", "__attribute__"):
            edits.erase(range(index, source.partner(index + 1) + 1))
    edits.replace(keyword, "typedef")
    for declarator in source.split_commas(range(start, end)):
        name = declared_name(source, declarator)
        if name is None:
            continue
        kind = f"gpuci_shared_{name}"
        own = f"allocate_shared(sizeof({kind}), {quote(source.at(name))})"
        memory = f"*({kind}*){RUNTIME}{'dynamic_shared()' if dynamic else own}"
        edits.replace(name, kind)
        if local and _can_be_automatic(source, end):  # which need not be loaded at each use
            edits.after(end, f"static thread_local {kind}& {kind}_home = {memory};")
            edits.after(end, f"{kind}& {source.at(name)} = {kind}_home;")
        else:
            edits.after(end, f"static thread_local {kind}& {source.at(name)} = {memory};")
        if local and not dynamic:
            use = f"{kind}_use"
            edits.after(end, f"static {RUNTIME}SharedUse {use}; {use}.count(sizeof({kind}));")


def _can_be_automatic(source: Source, end: int) -> bool:
    """Not if a lambda or a local class may name it, or a jump may pass its declaration."""
    for index in source.top_level(range(end, len(source.tokens))):
        if source.at(index) in ("}", ":"):  # the end of its scope, or a label
            return source.at(index) == "}" and not any(
                source.at(at) in ("struct", "class", "union")
                or (source.at(at) == "[" and source.at(at - 1) in _BEFORE_A_LAMBDA)
                for at in range(end, index)
            )
    return False


def register_variables(source: Source, edits: Edits, scope: Sequence[Declaration]) -> None:
    for each in scope:
        if each.opening:
            register_variables(source, edits, each.children)
        if each.opening or each.parameters is not None or source.at(each.span.stop - 1) != ";":
            continue
        span = range(each.span.start, each.span.stop - 1)
        # What follows a = may be a lambda, which can have __device__ too.
        words = set(takewhile("=".__ne__, map(source.at, source.outside_angles(span))))
        if not words & _ON_DEVICE or words & _NO_DEFINITION:
            continue
        for name in filter(
            None, (declared_name(source, part) for part in source.split_commas(span))
        ):
            text = source.at(name)
            is_plain = "template" not in words and source.at(name - 1) != "::"
            place = f"(__builtin_addressof({text}), sizeof {text})" if is_plain else ""
            # It must follow the variable, and the assembler puts static ones after the others.
            lead = "static" if "static" in words else 'static __attribute__((section(".bss")))'
            edits.after(span.stop, f"{lead} {RUNTIME}DeviceVariable gpuci_variable_{name}{place};")
