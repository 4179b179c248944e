"""Makes device code tell the rounds of its loops apart (Loop, in gpuci_cpu/kernel.h)."""

from __future__ import annotations

from typing import Sequence

from .declarations import Declaration
from .edits import Edits
from .statements import branches
from .tokens import Source


def mark_loops(source: Source, edits: Edits, functions: Sequence[Declaration]) -> None:
    for function in functions:
        assert function.body is not None
        # A constant expression cannot call the runtime, and a goto cannot pass a declaration.
        if "constexpr" in source.texts(function.head) or "goto" in source.texts(function.body):
            continue
        for index, _ in branches(source, function.body):
            if source.at(index) == "if" or _follows_pragma(source, index):
                continue
            loop = f"gpuci_loop_{index}"
            edits.before(index, f"if (::gpuci::cpu::Loop {loop}; false) {{}} else ")
            last = index if source.at(index) == "do" else source.partner(index + 1)
            edits.after(last, f" if ({loop}.next_round(); false) {{}} else ")


def _follows_pragma(source: Source, index: int) -> bool:
    """One that the compiler knows, and will have a bare loop after."""
    gap = source.text[source.tokens[index - 1].end : source.tokens[index].start]
    return "#pragma omp" in gap or "#pragma GCC" in gap
