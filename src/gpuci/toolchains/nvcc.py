"""NVIDIA's compiler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.toolchains.base import WATCH, WATCHED_CALLS, Command, Support, as_argument
from gpuci.toolchains.flags import ARCH_OPTIONS, is_linker_input, options, values

USUAL_PLACE = "/usr/local/cuda/bin/nvcc"
OTHER_PLACES = "/usr/local/cuda*/bin/nvcc"
# These choose the host compiler, so gpuci's own sources need them too.
_HOST_OPTIONS = ("-ccbin", "-allow-unsupported-compiler", "--allow-unsupported-compiler")
# nvcc passes names to a shell, in double quotes, and splits its options' values at commas.
_UNSAFE_IN_NAMES = re.compile(r'[$`"\\,\n]')


def parse_version(output: str) -> str | None:
    match = re.search(r"release [\d.]+, V([\d.]+)", output)
    return match and match[1]


def builds_for(arch: str, listed_codes: str) -> bool:
    """`listed_codes` is what `--list-gpu-code` printed, which old versions do not know."""
    known = re.findall(r"^sm_\d+", listed_codes, re.MULTILINE)
    return not known or arch.rstrip("af") in known


def host_compiler_flags(flags: Sequence[str]) -> list[str]:
    return [
        word for option in options(flags) if option.name in _HOST_OPTIONS for word in option.words
    ]


def newest_first(paths: Sequence[str]) -> list[str]:
    return sorted(paths, key=lambda path: [int(n) for n in re.findall(r"\d+", path)], reverse=True)


@dataclass(frozen=True)
class Nvcc:
    program: str
    arch: str
    support: Support

    runtime_sources = (WATCH,)

    def compile_support(self, source: str, flags: Sequence[str]) -> Command:
        return [
            *self._start(host_compiler_flags(flags)),
            *self._native_code(),
            "-O2",
            "-c",
            self.support.path(source),
        ]

    def compile(self, source: str, flags: Sequence[str], output: str) -> list[Command]:
        kept = [
            word
            for option in options(flags)
            if not is_linker_input(option)
            for word in option.words
        ]
        language = [] if source.endswith((".cu", ".c", ".cc", ".cpp", ".cxx")) else ["-x", "cu"]
        start = self._start(kept, harness=language != [] or source.endswith(".cu"))
        return [
            [*start, *self._native_code(flags), *language, "-c", as_argument(source), "-o", output]
        ]

    def preprocess(self, source: str, flags: Sequence[str], output: str) -> Command:
        # nvcc preprocesses for one architecture only.
        kept = [
            word
            for option in options(flags)
            if option.name not in (*ARCH_OPTIONS, "-x") and not is_linker_input(option)
            for word in option.words
        ]
        start = self._start(kept, harness=True)
        return [*start, f"-arch={self.arch}", "-x", "cu", "-E", as_argument(source), "-o", output]

    def link(self, objects: Sequence[str], flags: Sequence[str], output: str) -> Command:
        kept = [word for option in options(flags) if option.name != "-x" for word in option.words]
        wrap = ["-Xlinker", WATCHED_CALLS]
        return [
            self.program,
            *map(as_argument, objects),
            *kept,
            *self._native_code(flags),
            *wrap,
            "-o",
            output,
        ]

    def refusal(self, paths: Sequence[str]) -> str | None:
        for path in paths:
            if unsafe := _UNSAFE_IN_NAMES.search(path):
                return f"nvcc cannot take the {unsafe[0]!r} in the name {path}. Rename the file."
        return None

    def unsupported(self, output: str) -> None:
        return None

    def _start(self, flags: Sequence[str], harness: bool = False) -> Command:
        include = self.support.path("native/include")
        forced = ["-include", f"{include}/gpuci_prelude.h"] if harness else []
        return [self.program, "-I", include, *forced, *flags]

    def _native_code(self, flags: Sequence[str] = ()) -> list[str]:
        """Code for this very GPU, since a driver older than the toolkit cannot compile PTX."""
        number = self.arch.removeprefix("sm_")
        already = rf"sm_{number.rstrip('af')}[af]?\b|^native$|^all$"
        if any(re.search(already, value) for value in values(flags, *ARCH_OPTIONS)):
            return []
        return ["-gencode", f"arch=compute_{number},code={self.arch}"]
