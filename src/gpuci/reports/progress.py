"""What is happening now: a live display on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from gpuci.results.model import JobResult, RunResult
from gpuci.util.text import for_log, printable

_SHOWN_JOBS = 12


class Progress:
    def __init__(self, result: RunResult) -> None:
        self._result, self.finished = result, 0
        self.active: dict[str, str] = {}
        self.is_live = False

    def update(self, job: JobResult, doing: str | None) -> None:
        is_build = job.kind == "build" and job.arch
        where = f"for {job.arch}" if is_build else f"on {job.target}"
        status = f"{job.status} (cached)" if job.cached else job.status
        line = f"{job.name} {where}: {doing or status}"
        if doing:
            self.active[job.id] = line
        else:
            self.active.pop(job.id, None)
        self.finished += doing is None
        # Without a line of its own, a wait would look like a hang.
        if not self.is_live and (doing is None or doing.startswith(("waiting", "comparing"))):
            self.tell(f"[{self.finished}/{len(self._result.jobs)}] {line}")

    def tell(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal or pipe must not stop a clean-up
            print(for_log(printable(text)), file=sys.stderr, flush=True)


@contextmanager
def show_progress(result: RunResult) -> Iterator[Progress]:
    progress = Progress(result)
    with _live_display(progress, result) if sys.stderr.isatty() else nullcontext():
        yield progress


def _live_display(progress: Progress, result: RunResult) -> AbstractContextManager[object]:
    from rich.console import Group  # rich is slow to import
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    from gpuci.reports.console import make_console

    console = make_console(stderr=True)
    spinner = Spinner("dots" if console.encoding == "utf-8" else "line")

    def draw() -> Group:
        spinner.update(text=Text(f"{progress.finished} of {len(result.jobs)} done"))
        lines = list(progress.active.values())[:_SHOWN_JOBS]
        texts = (Text(f"  {line}", "dim", no_wrap=True, overflow="ellipsis") for line in lines)
        return Group(spinner, *texts)

    if not console.is_interactive:
        return nullcontext()
    progress.is_live = True
    return Live(console=console, transient=True, get_renderable=draw, redirect_stdout=False)
