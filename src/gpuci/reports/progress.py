"""What is happening now: a live display on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gpuci.results.model import JobResult, RunResult
from gpuci.util.text import for_log, printable


class Progress:
    def __init__(self, result: RunResult) -> None:
        self._result, self._finished = result, 0
        self._active: dict[str, str] = {}
        self.is_live = False

    def update(self, job: JobResult, doing: str | None) -> None:
        is_build = job.kind == "build" and job.arch
        where = f"for {job.arch}" if is_build else f"on {job.target}"
        status = f"{job.status} (cached)" if job.cached else job.status
        line = f"{job.name} {where}: {doing or status}"
        if doing:
            self._active[job.id] = line
        else:
            self._active.pop(job.id, None)
        self._finished += doing is None
        # A wait has no other sign, and would look like a hang.
        if not self.is_live and (doing is None or doing.startswith(("waiting", "comparing"))):
            self.tell(f"[{self._finished}/{len(self._result.jobs)}] {line}")

    def tell(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal or pipe must not stop a clean-up
            print(for_log(printable(text)), file=sys.stderr, flush=True)

    def state(self) -> tuple[int, int, list[str]]:
        return self._finished, len(self._result.jobs), list(self._active.values())


@contextmanager
def show_progress(result: RunResult) -> Iterator[Progress]:
    progress = Progress(result)
    if not sys.stderr.isatty():
        yield progress
        return
    from gpuci.reports.live import live_display  # rich is slow to import

    with live_display(progress.state) as progress.is_live:
        yield progress
