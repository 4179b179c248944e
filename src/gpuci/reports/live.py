"""The live display of a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from gpuci.reports.console import make_console

_SHOWN_JOBS = 12


@contextmanager
def live_display(state: Callable[[], tuple[int, int, list[str]]]) -> Iterator[bool]:
    """`state` gives the jobs done, their total, and those under way. Yields whether it is shown."""
    console = make_console(stderr=True)
    spinner = Spinner("dots" if console.encoding == "utf-8" else "line")

    def render() -> Group:
        finished, total, active = state()
        spinner.update(text=Text(f"{finished} of {total} done"))
        lines = (
            Text(f"  {line}", "dim", no_wrap=True, overflow="ellipsis")
            for line in active[:_SHOWN_JOBS]
        )
        return Group(spinner, *lines)

    if not console.is_interactive:
        yield False
        return
    with Live(console=console, transient=True, get_renderable=render, redirect_stdout=False):
        yield True
