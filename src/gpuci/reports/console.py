"""The terminal, set up so that nobody's text is taken for markup."""

import os

from rich.console import Console

from gpuci.results.model import Status

STATUS_STYLES = dict.fromkeys(Status, "bold red") | {
    Status.PASS: "green",
    Status.FLAKY: "yellow",
    Status.SKIPPED: "yellow",
    Status.CANCELLED: "yellow",
}


def make_console(stderr: bool = False) -> Console:
    console = Console(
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
