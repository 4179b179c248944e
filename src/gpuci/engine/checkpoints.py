"""Saves the reports again as jobs finish and machines come, so that a killed gpuci leaves them."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from gpuci.errors import GpuciError
from gpuci.results.saving import is_stream, save


class Checkpoints:
    def __init__(self, reports: Mapping[Path, Callable[[], str]]) -> None:
        """Saves at once, so that a bad path costs no run and no stale result stays in place."""
        self._reports = reports
        self._not_before = 0.0
        self._scheduled = False
        self._save()

    def changed(self) -> None:
        delay = self._not_before - time.monotonic()
        if delay <= 0:
            self._save_quietly()
        elif not self._scheduled:
            self._scheduled = True
            asyncio.get_running_loop().call_later(delay, self._save_quietly)

    def finish(self) -> None:
        for path, render in self._reports.items():
            save(render(), path)

    def _save_quietly(self) -> None:
        self._scheduled = False
        with contextlib.suppress(GpuciError):  # the final save reports it
            self._save()

    def _save(self) -> None:
        started = time.monotonic()
        for path, render in self._reports.items():
            if not is_stream(path):
                save(render(), path)
        # With thousands of jobs, saving after each would take longer than running them.
        self._not_before = started + 20 * (time.monotonic() - started)
