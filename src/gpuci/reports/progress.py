"""What is happening now: a live display on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpuci.results.model import JobResult


class Progress:
    def __init__(self, total: int) -> None:
        self.total, self.finished = total, 0
        self.active: dict[str, str] = {}
        self.is_live = False

    def update(self, job: JobResult, doing: str | None) -> None:
        is_leg = job.id.startswith("build:") and job.arch
        where = f"for {job.arch}" if is_leg else f"on {job.target}"
        status = f"{job.status} (cached)" if job.cached else job.status
        line = f"{job.name} {where}: {doing or status}"
        if doing:
            self.active[job.id] = line
        else:
            self.active.pop(job.id, None)
            self.finished += 1
        # A wait has no other sign, and would look like a hang.
        if not self.is_live and (not doing or doing.startswith("waiting")):
            print(f"[{self.finished}/{self.total}] {line}", file=sys.stderr, flush=True)


@contextmanager
def show_progress(total: int) -> Iterator[Callable[[JobResult, str | None], None]]:
    progress = Progress(total)
    if not sys.stderr.isatty():
        yield progress.update
        return
    from gpuci.reports.live import live_display  # rich is slow to import

    with live_display(lambda: (progress.finished, total, list(progress.active.values()))) as shown:
        progress.is_live = shown
        yield progress.update
