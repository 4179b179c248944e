"""Makes other people's text safe to show, and words lists and amounts."""

import os
import re
from collections.abc import Iterable

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# Control characters, the marks that reorder or break a line, and undecodable bytes in file names.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=\[)", re.MULTILINE)


def printable(text: str) -> str:
    """Leaves nothing that a terminal would obey."""
    return _UNPRINTABLE.sub("\ufffd", _COLOUR.sub("", text).replace("\r\n", "\n"))


def one_line(text: str, limit: int = 500) -> str:
    line = printable(text).strip().replace("\n", " ")
    return line if len(line) <= limit else line[: limit - 1] + "…"


def to_bytes(text: str) -> bytes:
    """As the worker would give it to a program, whatever the locale is at either end."""
    return text.encode("utf-8", "surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def without_commands(text: str) -> str:
    """Breaks up, with a space of no width, what GitHub's runner would obey in a log."""
    return _WORKFLOW_COMMAND.sub("\\g<0>\u200b", text)


def for_log(text: str) -> str:
    return without_commands(text) if os.environ.get("GITHUB_ACTIONS") else text


def some_of(names: Iterable[str], most: int = 3) -> str:
    """The first few distinct names, as in `a, b, c and 4 more`."""
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {more:,} more" if more > 0 else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dollars(amount: float) -> str:
    """To the cent, unless that would hide most of it."""
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}".removesuffix("00")
