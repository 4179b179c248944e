"""The interface of a toolchain, and the helpers that all toolchains share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from gpuci.results.model import Status

Command = list[str]
# Which instrumentation a program is built with for the cpu target.
Mode = Literal["plain", "checks", "counts"]

WATCH = "native/harness/watch.cpp"
NO_MAIN = "native/harness/no_main.ld"
LAUNCHER = "native/harness/launcher.cu"
SMOKE_TEST = "native/harness/smoke.cu"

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

    def helper(self, module: str, *arguments: str) -> Command:
        start = f"import sys; sys.path.append(sys.argv.pop(1)); import {module} as c; c.main()"
        return [self.python, "-I", "-S", "-c", start, self.folder, *arguments]

    def tool(self, *arguments: str) -> Command:
        return self.helper("target_tools.command", *arguments)


@dataclass(frozen=True)
class Action:
    """Commands that make one file."""

    commands: Sequence[Command]
    output: str
    # Files in which the commands list their inputs. An action with no listing is not cached.
    listings: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    links: bool = False
    # The preprocessed host code, if the commands keep it.
    preprocessed: str | None = None
    # A file that the commands write for gpuci to read.
    collect: str | None = None
    # Whether the same commands make the same output for every architecture.
    suits_other_archs: bool = False


@dataclass(frozen=True)
class BuildOptions:
    """How a program must be built for an analysis to see into it."""

    line_info: bool = False
    cpu_mode: Mode = "plain"


class Unbuildable(NamedTuple):
    """Why this toolchain cannot build code that may well be correct."""

    status: Status
    message: str


@dataclass(frozen=True)
class Toolchain(ABC):
    """One compiler, for one architecture. Its commands run in the project's folder."""

    program: str
    arch: str
    support: Support
    # What `describe` made of its version.
    name: str = ""

    # The config key by which a target gives the compiler's path.
    KEY: ClassVar[str]
    # Patterns to try before the login shell's PATH, and after it.
    PLACES: ClassVar[Sequence[str]]
    LAST_PLACES: ClassVar[Sequence[str]] = ()
    MISSING: ClassVar[str]
    ENV: ClassVar[Mapping[str, str]] = {}
    # gpuci's own sources that every program links with.
    runtime_sources: ClassVar[Sequence[str]] = (WATCH,)
    HOST_SOURCES: ClassVar[tuple[str, ...]] = (".c", ".cc", ".cpp", ".cxx")

    @staticmethod
    @abstractmethod
    def describe(version_output: str) -> str | None:
        """The compiler's name and version, or None if another program printed the output."""

    @staticmethod
    @abstractmethod
    def probe_arguments(flags: Sequence[str]) -> list[list[str]]:
        """Arguments that make the compiler print its programs and search paths."""

    @abstractmethod
    def compile_support(self, source: str, flags: Sequence[str], output: str) -> Action:
        """Compiles one of gpuci's own sources, ignoring most of the user's flags."""

    @abstractmethod
    def compile(self, source: str, flags: Sequence[str], output: str) -> Action: ...

    @abstractmethod
    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Action:
        """Preprocesses as for device code."""

    @abstractmethod
    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Action: ...

    @abstractmethod
    def refusal(self, paths: Sequence[str], flags: Sequence[str]) -> Unbuildable | None:
        """Why the compiler cannot be given these paths and flags, or None if it can."""

    def unbuildable(self, output: str) -> Unbuildable | None:
        """Looks in a failed build's output for a feature that the toolchain lacks."""
        return None

    def _linker_options(self, watched: Sequence[str]) -> list[str]:
        """Links in the harness, and sends these calls through native/harness/watch.cpp."""
        return [*(f"--wrap={name}" for name in watched), self.support.path(NO_MAIN)]


def as_argument(path: str) -> str:
    """Keeps a file's name from being read as an option."""
    return f"./{path}" if path.startswith(("-", "@")) else path


def first_error(output: str) -> str | None:
    match = ERROR_LINE.search(output)
    return match and match[0].removeprefix("./")
