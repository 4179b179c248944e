"""What every toolchain offers, and what they share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

Command = list[str]

# See native/harness/watch.cpp.
WATCHED_CALLS = ",".join(
    f"--wrap={name}"
    for name in (
        *("cudaGetLastError", "cudaDeviceReset"),
        *("cudaLaunchKernel", "cudaLaunchKernel_ptsz"),
        *("__cudaLaunchKernel", "__cudaLaunchKernel_ptsz"),
    )
)
WATCH = "native/harness/watch.cpp"
LAUNCHER = "native/harness/launcher.cu"
SMOKE_TEST = "native/harness/smoke.cu"

_NO_MAIN = re.compile(r"undefined (?:reference to [`']main'|symbol: main\b)")
ERROR_LINE = re.compile(
    r"^.*(?:\berror\b[^:\n]*:|\bfatal +:|undefined (?:reference|symbol)|multiple definition).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Support:
    """Where gpuci's own files are on a target."""

    folder: str
    python: str

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def frontend(self, *arguments: str) -> Command:
        start = (
            "import sys; sys.path.append(sys.argv.pop(1)); import frontend.command as c; c.main()"
        )
        return [self.python, "-I", "-S", "-c", start, self.folder, *arguments]


class Toolchain(Protocol):
    """Commands run in the project's folder. `flags` are the user's, as nvcc would take them."""

    @property
    def runtime_sources(self) -> Sequence[str]:
        """gpuci's own sources that every program links with."""

    def compile_support(self, source: str, flags: Sequence[str]) -> Command:
        """Compiles one of gpuci's own sources. It lacks `-o`, so that jobs can share it."""

    def compile(self, source: str, flags: Sequence[str], output: str) -> list[Command]: ...

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Command:
        """Preprocesses as for device code."""

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Command: ...

    def refusal(self, paths: Sequence[str]) -> str | None:
        """Why these files cannot be handed to the compiler, if they cannot."""

    def unsupported(self, output: str) -> str | None:
        """Why a failed build is a limit of the target and not the user's mistake, if it is."""


def as_argument(path: str) -> str:
    """Keeps a file's name from being read as an option."""
    return f"./{path}" if path.startswith(("-", "@")) else path


def lacks_main(linker_output: str) -> bool:
    return bool(_NO_MAIN.search(linker_output))


def first_error(output: str) -> str | None:
    match = ERROR_LINE.search(output)
    return match and match[0].removeprefix("./")
