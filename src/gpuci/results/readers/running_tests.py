"""Tells which test a process on the cpu target belonged to."""

import re
from collections.abc import Iterable, Sequence

from gpuci.results.model import Case
from gpuci.results.readers.stand_in import Process

# ctest hides a test's output until the test ends, but the runtime's marks go past it.
_EVENT = re.compile(
    r"^ *Start +(?P<start>\d+): (?P<name>.*)|^ *(?:\d+/\d+)? *Test +#(?P<end>\d+): "
    r"|gpuci: mark (?P<mark>\S+)",
    re.MULTILINE,
)
_PYTEST_PHASE = re.compile(r" \((setup|call|teardown)\)$")


def without_marks(output: str) -> str:
    return re.sub(r"gpuci: mark \S+\n", "", output)


class RunningTests:
    def __init__(self, output: Iterable[str], cases: Sequence[Case]) -> None:
        self._only = cases[0].full_name if len(cases) == 1 else None
        self._by_mark: dict[str, str] = {}
        running: dict[str, str] = {}
        for event in (event for block in output for event in _EVENT.finditer(block)):
            if event["start"]:
                running[event["start"]] = event["name"]
            elif event["end"]:
                running.pop(event["end"], None)
            elif len(running) == 1:  # under `ctest -j`, there is no telling
                (self._by_mark[event["mark"]],) = running.values()

    def in_report(self, process: Process) -> str | None:
        """The test's name as the job's JUnit report has it, if ctest started the process."""
        return self._by_mark.get(process.mark) or self._only

    def of(self, process: Process) -> str | None:
        """One test of ctest's may run many of GoogleTest's or pytest's, which say more."""
        return _PYTEST_PHASE.sub("", process.test) or self.in_report(process)
