"""clang's calls for HIP, which hipcc and CMake both make. Its remarks give the figures."""

from __future__ import annotations

import os
import re

from ..target_tools.calls import from_amd
from ..target_tools.command_line import CommandLine, Stage
from ..target_tools.device_code import images_in
from ..target_tools.flags import ARCH_OPTIONS, is_relocatable_hip, values, without
from ..target_tools.gpu_elf import has_device_functions
from .call import Ended
from .compilers import Compiler, Figures, Unit, dropping

REMARKS = (
    "-Rpass-analysis=kernel-resource-usage",
    # When lld generates the code, its threads would interleave the kernels' remarks.
    "--start-no-unused-arguments",
    *("-Xoffload-linker", "--lto-partitions=1"),
    "--end-no-unused-arguments",
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# A remark from clang or from lld, with the lines that lead to it and the source that it quotes.
_REMARK = re.compile(
    r"^(?:In file included from .*\n)*"
    r"(?P<remark>.*\[-Rpass-analysis=kernel-resource-usage\].*\n|.*:\d+:0: +\w[\w \[\]/]*: \S+\n)"
    r"(?:(?:\x1b\[0m)? *\d* \|.*\n)*",
    re.MULTILINE,
)
_HAS_SCRATCH = re.compile(r"ScratchSize.*?: (?!0\b)|Dynamic Stack: (?!False)")


def is_hip(line: CommandLine) -> bool:
    is_named = "hip" in values(line.words, "-x") or line.has("--hip-link", "-xhip")
    return is_named or any(each.endswith(".hip") for each in line.sources)


class HipClang(Compiler):
    @property
    def has_figures(self) -> bool:
        return self.arch.startswith("gfx") and self.line.stage is not Stage.OTHER

    def for_this_arch(self) -> CommandLine:
        if not self.arch.startswith("gfx"):
            return self.line
        return CommandLine(
            [f"--offload-arch={self._own_arch}", *dropping(self.line, *ARCH_OPTIONS)]
        )

    def revealing(self) -> list[str]:
        return [*self.line.words, *REMARKS] if self._is_for_one_arch else list(self.line.words)

    def figures(self, ended: Ended) -> Figures:
        if not any(map(self._is_ours, self._archs)):
            return Figures([])
        told = _remarks_in(ended)
        sources = [each for each in self.line.sources if not each.endswith(".c")]
        units = [self._unit(source, told, len(sources) == 1) for source in sources]
        if self.line.stage is not Stage.LINK or not is_relocatable_hip(self.line.words):
            return Figures(units)
        if not self._is_for_one_arch:  # remarks do not say which architecture they are for
            words = dropping(self.for_this_arch(), "-o")
            told = _remarks_in(self.call.run([*words, *self._device_only("linked")]))
        return Figures(units, told)

    def as_asked(self, ended: Ended) -> Ended:
        if any(word.startswith("-Rpass") for word in self.line.words):
            return ended
        return Ended(ended.code, _REMARK.sub("", ended.output), _REMARK.sub("", ended.errors))

    def probe_arguments(self) -> list[list[str]]:
        start = [*self._common_flags, "-x", "hip", f"--offload-arch={self._own_arch}", "-E"]
        device_pass = ["--cuda-device-only", "-v", os.devnull, "-o", os.devnull]
        return [[*start, "-print-search-dirs"], [*start, *device_pass]]

    def _unit(self, source: str, told: str, is_alone: bool) -> Unit:
        is_relocatable = is_relocatable_hip(self.line.words)
        if (
            is_alone
            and self._is_for_one_arch
            and not is_relocatable
            and not self._may_hide_spills(told)
        ):
            kernels = re.findall(r"Function Name: (\S+)", told)
            return self.unit(source, told, {"functions": {name: {} for name in kernels}})
        # Only a pass for this source and this architecture alone gives its figures and its calls.
        flags = without(self.line.flags, *ARCH_OPTIONS, "-x")
        flags = [flag for flag in flags if not flag.startswith("-foffload-lto")]
        flags += [f"--offload-arch={self._own_arch}", "-fno-gpu-rdc", "-Qunused-arguments", "-S"]
        ended = self.call.run([*flags, "-x", "hip", source, *self._device_only("assembly")])
        assembly = "" if ended.code else (self.call.scratch / "assembly").read_text("latin-1")
        listing = {**from_amd(assembly), "is_relocatable": is_relocatable}
        return self.unit(source, _remarks_in(ended), listing)

    def _may_hide_spills(self, told: str) -> bool:
        """Remarks omit what a kernel's callees spill. Only a kernel with scratch can spill."""
        if not _HAS_SCRATCH.search(told):
            return False
        built = self.call.path(self.output or "")
        found = [image.elf for image in images_in(built)] if os.path.isfile(built) else []
        return not found or any(map(has_device_functions, found))

    def _device_only(self, name: str) -> list[str]:
        return [*REMARKS, "--cuda-device-only", "-o", str(self.call.scratch / name)]

    @property
    def _archs(self) -> set[str]:
        return {*values(self.line.words, *ARCH_OPTIONS)}

    @property
    def _is_for_one_arch(self) -> bool:
        return len(self._archs) == 1

    @property
    def _own_arch(self) -> str:
        """With any features that the command asks of this GPU."""
        fallback = self.arch if self.arch.startswith("gfx") else "gfx90a"
        return min(filter(self._is_ours, self._archs), default=fallback)

    def _is_ours(self, arch: str) -> bool:
        return self.arch == arch.partition(":")[0] or {*arch.split(":")} == {*self.arch.split(":")}


def _remarks_in(ended: Ended) -> str:
    text = _COLOUR.sub("", ended.output + ended.errors)
    return "".join(match["remark"] for match in _REMARK.finditer(text))
