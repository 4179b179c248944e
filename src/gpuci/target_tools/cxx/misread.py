"""Accounts for every `__global__`, so that no kernel is taken for a host function, or left out.

This check reads the tokens itself, so it does not share the parser's mistakes.
"""

from __future__ import annotations

from typing import Iterator, Sequence

from .functions import Function
from .tokens import Source, Token

MISREAD = "gpuci cannot read this kernel's declaration. Check the syntax here, and just above"


def misread(source: Source, functions: Sequence[Function]) -> Iterator[Token]:
    """Each `__global__` that a body follows, unless that body is known as this kernel's."""
    kernels = {
        each.declaration.head.stop: each.declaration.head
        for each in functions
        if each.is_kernel and each.declaration.is_function
    }
    for keyword, token in enumerate(source.tokens):
        if token.text == "__global__":
            rest = source.top_level(range(keyword, len(source.tokens)))
            end = next((at for at in rest if source.at(at) == ";" or _opens_body(source, at)), -1)
            if source.at(end) != ";" and keyword not in kernels.get(end, ()):
                yield token
    unsure = (each.declaration for each in functions if each.may_be_kernel)
    yield from (source.tokens[each.name.start] for each in unsure)


def _opens_body(source: Source, index: int) -> bool:
    """False for the braces of `requires (T t) { ... }`, and of `Trait<T>{}` among arguments."""
    return (
        source.at(index) == "{"
        and "requires" not in (source.at(index - 1), _before_parameters(source, index))
        and source.at(source.partner(index) + 1) not in (",", ">")
    )


def _before_parameters(source: Source, brace: int) -> str:
    """The word before `(...) {`. Empty for a clause such as `f() requires (N > 1) {`."""
    word = source.partner(brace - 1) - 1
    is_expression = source.at(brace - 1) == ")" and source.at(word - 1) in ("requires", "&", "|")
    return source.at(word) if is_expression else ""
