"""What the recorder must know of each compiler. This base class is for a host's gcc or clang."""

from __future__ import annotations

import os
import re
from typing import Any, Dict, NamedTuple, Sequence

from ..target_tools.command_line import CommandLine, Stage
from ..target_tools.flags import ARCH_OPTIONS, PER_FILE, values, without
from .call import Call, Ended

# One source's part of a record. builds/report.py reads it.
Unit = Dict[str, Any]
_SHAPES_CODE = re.compile(r"-O\w$|-G$|-+(dlto|dlink-time-opt|maxrregcount|ccbin|Xptxas|mllvm)")


class Figures(NamedTuple):
    """What one call showed of its kernels."""

    units: list[Unit]
    # What the link of device code printed, if there was one.
    linked: str | None = None


class Compiler:
    def __init__(self, call: Call, line: CommandLine, arch: str) -> None:
        self.call, self.line, self.arch = call, line, arch

    @property
    def has_figures(self) -> bool:
        """Whether the call may build device code for the job's vendor."""
        return False

    def for_this_arch(self) -> CommandLine:
        """With the job's architecture in place of the command's own."""
        return self.line

    def revealing(self) -> list[str]:
        """The arguments, with those that make the compiler show its figures."""
        return list(self.line.words)

    def figures(self, ended: Ended) -> Figures:
        return Figures([])

    def as_asked(self, ended: Ended) -> Ended:
        """Leaves the output and the files as they would be without `revealing`."""
        return ended

    @property
    def preprocessed(self) -> str | None:
        return None

    def probe_arguments(self) -> list[list[str]]:
        language = "c" if all(each.endswith(".c") for each in self.line.sources) else "c++"
        return [
            ["-print-search-dirs"],
            [*self._common_flags, "-v", "-E", "-x", language, os.devnull],
        ]

    @property
    def _common_flags(self) -> list[str]:
        return without(self.line.flags, *PER_FILE)

    @property
    def _link_flags(self) -> list[str]:
        chosen = (each for each in self.line.options if _SHAPES_CODE.match(each.name))
        has_lto = any("lto_" in each for each in values(self.line.words, *ARCH_OPTIONS))
        return [word for option in chosen for word in option.words] + ["-dlto"] * has_lto

    @property
    def output(self) -> str | None:
        """The one file that the call makes. None if there are several, or its name is not sure."""
        line = self.line
        if line.has("-odir") or any(re.match("-o.", each.name) for each in line.options):
            return None
        if named := line.value("-o"):
            return named
        if line.stage is Stage.COMPILE and len(line.sources) == 1:
            return f"{stem(line.sources[0])}.o"
        return "a.out" if line.stage is Stage.LINK else None

    def unit(self, source: str, printed: str, listing: dict[str, Any]) -> Unit:
        output = self.output or f"{stem(source)}.o"
        return {
            "source": self.call.path(source),
            "output": self.call.path(output),
            "is_object": self.line.stage is not Stage.LINK,
            "flags": self._link_flags,
            "printed": printed,
            "listing": listing,
        }


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def dropping(line: CommandLine, *names: str) -> list[str]:
    kept = (each for each in line.options if each.name.partition("=")[0] not in names)
    return [word for option in kept for word in option.words]


def in_equal_parts(items: Sequence[str], count: int) -> list[str] | None:
    size, rest = divmod(len(items), count)
    return None if rest else ["".join(items[n * size : (n + 1) * size]) for n in range(count)]
