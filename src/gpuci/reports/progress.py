"""What is happening now: a live display on a terminal, and plain lines elsewhere."""

from types import TracebackType
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from gpuci.results.model import JobResult

_SHOWN_JOBS = 12


class Progress:
    def __init__(self, console: Console, total: int) -> None:
        self._console, self._total = console, total
        self._finished = 0
        self._active: dict[str, str] = {}
        self._spinner = Spinner("dots" if console.encoding == "utf-8" else "line")
        self._live = Live(
            console=console, transient=True, get_renderable=self._render, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start(refresh=True)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._live.stop()

    def update(self, job: JobResult, doing: str | None) -> None:
        where = (
            f"for {job.arch}" if job.id.startswith("build:") and job.arch else f"on {job.target}"
        )
        status = f"{job.status} (cached)" if job.cached else job.status
        line = f"{job.name} {where}: {doing or status}"
        if doing:
            self._active[job.id] = line
        else:
            self._active.pop(job.id, None)
            self._finished += 1
        # A wait has no other sign, and would look like a hang.
        if not self._console.is_interactive and (not doing or doing.startswith("waiting")):
            self._console.print(f"[{self._finished}/{self._total}] {line}")

    def _render(self) -> Group:
        self._spinner.update(text=Text(f"{self._finished} of {self._total} done"))
        lines = list(self._active.values())[:_SHOWN_JOBS]
        return Group(
            self._spinner,
            *(Text(f"  {line}", "dim", no_wrap=True, overflow="ellipsis") for line in lines),
        )
