"""Makes device code tell the rounds of its loops apart (Loop, in gpuci_cpu/kernel.h)."""

from __future__ import annotations

import re
from typing import Sequence

from .declarations import Declaration
from .edits import Edits
from .statements import branches
from .tokens import Source

_LOOPS = frozenset({"for", "while", "do"})
_UNROLLING = re.compile(r"^#pragma ((no)?unroll|clang loop|GCC (unroll|ivdep))\b.*", re.MULTILINE)
_GIVE_UP = " if (!__builtin_is_constant_evaluated()) ::gpuci::cpu::Loop::give_up();"


def mark_loops(source: Source, edits: Edits, functions: Sequence[Declaration]) -> None:
    for function in functions:
        assert function.body is not None
        if _cannot_be_marked(source, function, function.body):
            edits.after(function.body.start - 1, _GIVE_UP)
            continue
        for index, _ in branches(source, function.body):
            if source.at(index) in _LOOPS:
                loop = f"gpuci_loop_{index}"
                edits.before(index, f"if (::gpuci::cpu::Loop {loop}; false) {{}} else ")
                last = index if source.at(index) == "do" else source.partner(index + 1)
                edits.after(last, f" if ({loop}.next_round(); false) {{}} else ")


def without_unrolling(text: str) -> str:
    """A compiler wants a bare loop after such a pragma."""
    return _UNROLLING.sub("", text)


def _cannot_be_marked(source: Source, function: Declaration, body: range) -> bool:
    """A goto can make a loop, constexpr allows no Loop, and OpenMP wants its loops bare."""
    words = set(source.texts(body))
    text = source.text[source.tokens[body.start - 1].end : source.tokens[body.stop - 1].end]
    is_fixed = "constexpr" in source.texts(function.head) or "#pragma omp" in text
    return "goto" in words or (is_fixed and bool(words & _LOOPS))
