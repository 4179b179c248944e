"""Saves the reports again as jobs finish and machines come, so that a killed gpuci leaves them."""

import asyncio
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from gpuci.errors import GpuciError
from gpuci.results.saving import is_stream, save


class Autosave:
    def __init__(self, reports: Mapping[Path, Callable[[], str]]) -> None:
        self._reports = reports
        self._not_before = 0.0
        self._scheduled = False

    def changed(self) -> None:
        delay = self._not_before - time.monotonic()
        if delay <= 0:
            self.save()
        elif not self._scheduled:
            self._scheduled = True
            asyncio.get_running_loop().call_later(delay, self.save)

    def save(self, is_last: bool = False) -> dict[Path, GpuciError]:
        """Returns what could not be written. One bad path does not hold back the others."""
        started, errors = time.monotonic(), {}
        for path, render in self._reports.items():
            try:
                if is_last or not is_stream(path):
                    save(render(), path)
            except GpuciError as error:
                errors[path] = error
        # With thousands of jobs, saving after each would take longer than running them.
        self._not_before = started + 20 * (time.monotonic() - started)
        self._scheduled = False
        return errors
