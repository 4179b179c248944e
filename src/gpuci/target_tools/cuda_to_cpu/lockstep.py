"""Makes a warp's lanes rejoin after a branch that uses volatile memory (Rejoin, in warp.h).

Such code counts on the lanes' moving in step: those that skip a branch must not run ahead.
"""

from __future__ import annotations

from typing import Sequence

from ..cxx.declarations import Declaration
from ..cxx.edits import RUNTIME, Edits
from ..cxx.statements import branches, can_wrap_statements, statement_end
from ..cxx.tokens import Source

_AFTER_A_NAME = frozenset({"=", ",", ";", ")", "["})


def rejoin_after_branches(source: Source, edits: Edits, functions: Sequence[Declaration]) -> None:
    uses = {each.span: _volatile_names(source, each.span) for each in functions}
    # A call of a function that has volatile variables counts as using them.
    callees = {
        source.at(each.parameters.start - 2)
        for each in functions
        if each.parameters is not None and uses[each.span]
    }
    for function in functions:
        assert function.body is not None
        names = uses[function.span] | callees
        if not names or not can_wrap_statements(source, function):
            continue
        for index, _ in branches(source, function.body):
            end = statement_end(source, index)
            if names.intersection(source.texts(range(index, end))):
                guard = f"{RUNTIME}Rejoin gpuci_rejoin_{index}({index}, {end})"
                edits.before(index, f"if ({guard}; false) {{}} else ")


def _volatile_names(source: Source, span: range) -> set[str]:
    """The variables that are declared with the word."""
    names = set()
    for index in span:
        if source.at(index) == "volatile" and source.at(index + 1) != "(":  # not asm's
            ends = (at for at in range(index, span.stop) if source.at(at) in _AFTER_A_NAME)
            names.add(source.at(next(ends, span.stop) - 1))
    return {name for name in names if name.isidentifier()}
