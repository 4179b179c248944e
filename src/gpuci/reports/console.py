"""The terminal, set up so that a user's text is never read as markup."""

import io
import os
import sys
from typing import TextIO, cast

from rich.console import Console

from gpuci.util.text import without_commands


class _WorkflowLog(io.TextIOBase):
    """Disarms workflow commands. Rich writes whole lines, so none is split between writes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(without_commands(text))

    def flush(self) -> None:
        self._stream.flush()


def make_console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    console = Console(
        file=cast(TextIO, _WorkflowLog(stream)) if os.environ.get("GITHUB_ACTIONS") else None,
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )
    if not console.is_terminal:
        console.width = 10_000  # a log has no edge to wrap at
    return console
