"""Pieces of GitHub's Markdown. Each piece is valid by itself.

A user's text goes only into code, where GitHub never turns it into a mention, link or formula.
"""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from gpuci.util.text import one_line, printable


def code(text: str, limit: int = 200) -> str:
    if not (text := one_line(text, limit).strip()):
        return ""
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    if len(fence) > 10:  # GitHub's parser gives up on very long ones
        return code(text.replace("`", "'"), limit)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def block(text: str) -> str:
    """The text is escaped, not fenced, so that no line can imitate a marker in gpuci's comment."""
    return f"<pre>{html.escape(printable(text), quote=False)}</pre>"


def folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], to_right: Sequence[bool], room: int
) -> str:
    """As many rows as fit in `room` bytes. `to_right` has a value for each column."""
    rule = ["--:" if each else "---" for each in to_right]
    lines = list(fitting(map(_row, (headings, rule, *rows)), room - 50))
    shown = max(len(lines) - 2, 0)
    rest = [f"\n{len(rows) - shown:,} more rows do not fit here."] if shown < len(rows) else []
    return "\n".join([*(lines if shown else ()), *rest]).strip()


def fitting(pieces: Iterable[str], most_bytes: int) -> Iterator[str]:
    """The first pieces that fit, allowing for a blank line after each."""
    for piece in pieces:
        most_bytes -= size(piece) + 2
        if most_bytes < 0:
            return
        yield piece


def joined(pieces: Iterable[str]) -> str:
    return "\n\n".join(filter(None, pieces))


def size(text: str) -> int:
    return len(text.encode())


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
