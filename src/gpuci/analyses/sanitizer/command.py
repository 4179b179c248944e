"""NVIDIA's compute-sanitizer: where it is, and how each of its tools is run."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.toolchains.base import Command

NAME = "compute-sanitizer"
# memcheck is first, since the others trust that every access is in bounds.
TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
MISSING = (
    f"{NAME} is not beside nvcc, on the PATH, in CUDA_HOME or under /usr/local/cuda*. "
    "Install it from the CUDA toolkit, or give its path as `compute_sanitizer` on the target"
)

_FOLDERS = ("$CUDA_HOME/bin", "$CUDA_PATH/bin", "/usr/local/cuda/bin", "/usr/local/cuda*/bin")
_OF_EVERY_TOOL = {
    # The tool reports once for each thread, so one bug can use up a small limit.
    "--print-limit": "5000",
    "--show-backtrace": "device",
    "--strip-paths": "no",
    "--target-processes": "all",
    # By default the tool gives up on a program that takes ten seconds to reach CUDA.
    "--launch-timeout": "0",
    # The harness has judged these in the ordinary run.
    "--report-api-errors": "no",
}
# The host's frames name the test. They make each report many times as long.
_OF_A_SUITE = {"--show-backtrace": "yes", "--print-limit": "1000"}
_OF_ONE_TOOL = {
    "memcheck": {
        # Without padding, an overrun into the next allocation would look valid.
        "--padding": "256",
        "--destroy-on-device-error": "kernel",
        "--track-stream-ordered-races": "all",
        "--report-device-side-allocation-failure": "no",
    },
    # The `hazard` report names threads, but has an entry for every byte.
    "racecheck": {"--racecheck-report": "analysis"},
    # To copy a partly set buffer is no fault, as on cpu.
    "initcheck": {"--check-api-memory-access": "no"},
}


@dataclass(frozen=True)
class Sanitizer:
    program: str
    # The options that --help lists. Releases differ, and an unknown option is fatal.
    options: frozenset[str]

    def command(
        self, tool: str, log: str, checked: Sequence[str], is_suite: bool = False
    ) -> Command:
        """The tool logs to a file of its own, where nothing that the program prints can go."""
        wanted = _OF_EVERY_TOOL | _OF_ONE_TOOL.get(tool, {}) | (_OF_A_SUITE if is_suite else {})
        options = [word for pair in wanted.items() if pair[0] in self.options for word in pair]
        log = log.replace("%", "%%")
        return [self.program, "--tool", tool, "--log-file", log, *options, *checked]


def places(nvcc: str | None) -> list[str]:
    """The copy beside nvcc comes first, since it matches that nvcc's version."""
    beside = [f"{posixpath.dirname(nvcc)}/{NAME}"] if nvcc else []
    return [*beside, NAME, *(f"{each}/{NAME}" for each in _FOLDERS)]


def from_help(program: str, text: str) -> Sanitizer | None:
    options = frozenset(re.findall(r"^ +(--[\w-]+) arg", text, re.MULTILINE))
    return Sanitizer(program, options) if {"--tool", "--log-file"} <= options else None
