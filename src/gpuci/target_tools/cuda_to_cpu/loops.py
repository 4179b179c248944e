"""Makes device code tell the rounds of its loops apart (Loop, in gpuci_cpu/kernel.h)."""

from __future__ import annotations

from typing import Sequence

from ..cxx.declarations import Declaration
from ..cxx.edits import Edits
from ..cxx.statements import branches, can_wrap_statements
from ..cxx.tokens import Source

_LOOPS = frozenset({"for", "while", "do"})
_GIVE_UP = " if (!__builtin_is_constant_evaluated()) ::gpuci::cpu::Loop::give_up();"


def mark_loops(source: Source, edits: Edits, functions: Sequence[Declaration]) -> None:
    for function in functions:
        assert function.body is not None
        if not can_wrap_statements(source, function):
            if (_LOOPS | {"goto"}).intersection(source.texts(function.body)):
                edits.after(function.body.start - 1, _GIVE_UP)
            continue
        for index, _ in branches(source, function.body):
            if source.at(index) in _LOOPS:
                loop = f"gpuci_loop_{index}"
                edits.before(index, f"if (::gpuci::cpu::Loop {loop}; false) {{}} else ")
                last = index if source.at(index) == "do" else source.partner(index + 1)
                edits.after(last, f" if ({loop}.next_round(); false) {{}} else ")
