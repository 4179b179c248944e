"""nvcc's calls. ptxas and nvlink print the figures, and the kept PTX shows the calls."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from ..target_tools.calls import from_kept_files
from ..target_tools.command_line import CommandLine, Stage
from ..target_tools.flags import ARCH_OPTIONS, values
from .call import Ended
from .compilers import Compiler, Figures, dropping, in_equal_parts, stem

_KEEP = ("-keep", "--keep", "-save-temps", "--save-temps")
_LINK_TIME = ("-dlto", "--dlink-time-opt", "-lto", "--lto")
_PTXAS_RUN = re.compile(r"^(?=ptxas info *: \d+ bytes gmem)", re.MULTILINE)
# What -v adds. ptxas prints other lines of info unasked, such as that it has serialized a wgmma.
_FIGURES = re.compile(
    r"^(?:ptxas info *: (?:\d+ bytes gmem|Compil(?:ing|e time)|Function prop|Used \d|Overriding)"
    r"|nvlink info *:| +\d+ bytes stack frame).*\n",
    re.MULTILINE,
)
# The lines that toolchains/ptxas.py reads.
_TOLD = re.compile(r"^(?:ptxas |nvlink | +\d+ bytes stack frame).*\n", re.MULTILINE)


class Nvcc(Compiler):
    @property
    def has_figures(self) -> bool:
        return self.arch.startswith("sm_") and self.line.stage is not Stage.OTHER

    def for_this_arch(self) -> CommandLine:
        if not self.arch.startswith("sm_"):
            return self.line
        named, number = " ".join(values(self.line.words, *ARCH_OPTIONS)), self.arch[len("sm_") :]
        if variant := re.search(rf"_({number}[af])\b", named):  # the code may need that variant
            number = variant[1]
        codes = [code for code in ("sm", "lto") if f"{code}_" in named] or ["sm"]
        ours = [f"-gencode=arch=compute_{number},code={code}_{number}" for code in codes]
        if self.line.has(*_LINK_TIME, "-ptx", "--ptx"):  # these take no -gencode
            ours = [f"-arch=sm_{number}"]
        return CommandLine([*dropping(self.line, *ARCH_OPTIONS), *ours])

    def revealing(self) -> list[str]:
        # With --threads, the output of several ptxas would mix.
        words = [word for word in dropping(self.line, "-t") if not re.fullmatch(r"-t\d+", word)]
        words += ["-Xptxas", "-v", "-Xnvlink", "-v"]
        if not self._keeps:
            return words
        self._kept.mkdir()
        return [
            *dropping(CommandLine(words), *_KEEP, "-keep-dir"),
            "--keep",
            "--keep-dir",
            str(self._kept),
        ]

    def figures(self, ended: Ended) -> Figures:
        told, sources = "".join(_TOLD.findall(ended.output + ended.errors)), self._device_sources
        compiled, linked = told, told
        if sources and not self.line.has(*_LINK_TIME):  # the sources' lines come first
            compiled, start, rest = told.partition("nvlink ")
            linked = start + rest
        first, *runs = _PTXAS_RUN.split(compiled)
        parts = in_equal_parts(runs, len(sources) or 1) or [""] * len(sources)
        # A warning comes before the run that it belongs to. It names its kernel.
        warnings = first + "".join(re.findall(r"(?m)^ptxas warning.*\n", compiled))
        number = int(self.arch[len("sm_") :].rstrip("af"))
        units = []
        for source, printed in zip(sources, parts):
            listing = from_kept_files(str(self._kept / stem(source)), number) if self._keeps else {}
            units.append(self.unit(source, warnings + printed, listing))
        links = self.line.stage in (Stage.LINK, Stage.DEVICE_LINK)
        return Figures(units, linked if links else None)

    def as_asked(self, ended: Ended) -> Ended:
        line = self.line
        if self._keeps and line.has(*_KEEP):
            for file in self._kept.iterdir():
                shutil.copy(file, self.call.path(line.value("-keep-dir") or "."))
        passed_on = {*" ".join(values(line.words, "-Xptxas", "-Xnvlink")).split()}
        if line.has("-res-usage", "--resource-usage") or passed_on & {"-v", "--verbose"}:
            return ended
        return Ended(ended.code, _FIGURES.sub("", ended.output), _FIGURES.sub("", ended.errors))

    @property
    def preprocessed(self) -> str | None:
        only, *others = self.line.sources
        return None if others else f"{self._kept / stem(only)}.cpp4.ii"

    def probe_arguments(self) -> list[list[str]]:
        flags = dropping(CommandLine(self._common_flags), *_KEEP, "-keep-dir", *_LINK_TIME)
        return [[*flags, "-v", "-Xcompiler", "-v", "-E", "-x", "c++", os.devnull]]

    @property
    def _device_sources(self) -> list[str]:
        is_forced = self.line.value("-x") == "cu"
        return [each for each in self.line.sources if is_forced or each.endswith(".cu")]

    @property
    def _kept(self) -> Path:
        return self.call.scratch / "kept"

    @property
    def _keeps(self) -> bool:
        """nvcc names the files that it keeps after the source, so two of one name would clash."""
        stems = [*map(stem, self.line.sources)]
        return bool(stems) and len({*stems}) == len(stems)
