"""Makes HIP's branches keep track of which lanes took them (Branch, in gpuci_cpu/wavefront.h).

A shuffle or vote with no mask acts on exactly those lanes. Only branches that lead to one are
touched, since each costs a meeting of the wavefront.
"""

from __future__ import annotations

from typing import Sequence

from ..cxx.declarations import Declaration
from ..cxx.edits import Edits
from ..cxx.statements import branches, statement_end
from ..cxx.tokens import Source, Unsupported

_MASKLESS = frozenset(
    {"__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "__ballot", "__any", "__all"}
    | {"__activemask", "coalesced_threads"}
)


def track_divergence(source: Source, edits: Edits, functions: Sequence[Declaration]) -> None:
    """`functions` are those that run on the device."""
    names = _leading_to_maskless(source, functions)
    for function in functions:
        assert function.body is not None
        for index in function.body:
            if source.at(index) == "?":
                _refuse_both_arms(source, index, names)
        for index, head in branches(source, function.body):
            end = statement_end(source, index)
            condition = _condition(source, head)
            if condition and names.intersection(source.texts(range(index, end))):
                branch = f"gpuci_branch_{index}"
                edits.before(index, f"if (::gpuci::cpu::Branch {branch}; false) {{}} else ")
                edits.after(condition.start - 1, f"{branch}.take(static_cast<bool>((")
                edits.before(condition.stop, ")))")


def _leading_to_maskless(source: Source, functions: Sequence[Declaration]) -> set[str]:
    """Going by name: the operations, and the functions and lambdas that may reach one."""
    bodies = [
        (word, set(source.texts(each.body or range(0))))
        for each in functions
        for word in source.texts(each.name)
        if word.isidentifier()
    ]
    bodies += [
        (source.at(index - 1), set(source.texts(range(index, statement_end(source, index)))))
        for each in functions
        for index in each.body or ()
        if source.texts(range(index, index + 2)) == ["=", "["]
    ]
    names = set(_MASKLESS)
    while more := {name for name, words in bodies if words & names} - names:
        names |= more
    return names


def _condition(source: Source, keyword: int) -> range | None:
    """None if it has none that can be wrapped. Lanes that part there then end in a skip."""
    if source.at(keyword + 1) != "(":
        return None
    inside = range(keyword + 2, source.partner(keyword + 1))
    stops = [index for index in source.top_level(inside) if source.at(index) == ";"]
    if source.at(keyword) == "for":
        return range(stops[0] + 1, stops[1]) if len(stops) == 2 else None
    condition = range(stops[-1] + 1, inside.stop) if stops else inside
    declares = any(source.at(index) == "=" for index in source.top_level(condition))
    return None if declares else condition


def _refuse_both_arms(source: Source, question: int, names: set[str]) -> None:
    """Operations are told apart by their lines, which the two arms of a ?: may share."""
    arms = source.texts(range(question, statement_end(source, question)))
    colon = arms.index(":") if ":" in arms else 0
    if names.intersection(arms[:colon]) and names.intersection(arms[colon:]):
        token = source.tokens[question]
        raise Unsupported("a shuffle or vote in both arms of ?:", token.file, token.line)
