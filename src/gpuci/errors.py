"""Errors that are shown as they are: each says what happened, where, and what to do next."""

from collections.abc import Iterable
from difflib import get_close_matches


class GpuciError(Exception):
    """The command cannot go on."""


class TargetError(GpuciError):
    """A target or its tools failed, not the user's code."""


class MachineLost(TargetError):
    """One machine has failed, and another may do its work."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or else all of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean `{by_folded[nearest[0]]}`?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else "There are none."
