"""Picks the flags that say what a source means, and spells them for gpuci's compiler.

The rest of a recorded command belongs to one machine or one type of build: the compiler, the
architectures, the outputs, warnings, optimisation and debugging.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpuci.archs import Language
from gpuci.kernels.overriding import with_values_joined
from gpuci.kernels.real_build.paths import Paths
from gpuci.target_tools.flags import Option, options, values

_OF_NVCC = re.compile(
    r"--?((expt-)?extended-lambda|expt-relaxed-constexpr|use_fast_math|restrict"
    r"|extra-device-vectorization|(maxrregcount|fmad|ftz|prec-div|prec-sqrt|default-stream"
    r"|static-global-template-stub)=[\w-]+)"
)
_OF_PTXAS = re.compile(r"--?(dlcm|dscm|def-(load|store)-cache|maxrregcount|regUsageLevel)=\w+")
_OF_HIPCC = re.compile(
    r"-f(no-)?(gpu-rdc|fast-math|finite-math-only|gpu-flush-denormals-to-zero"
    r"|gpu-approx-transcendentals|hip-fp32-correctly-rounded-divide-sqrt)"
    r"|-f(fp-contract|gpu-default-stream)=[\w-]+|--gpu-max-threads-per-block=\d+"
    r"|-m(no-)?(unsafe-fp-atomics|wavefrontsize64|cumode)"
)
_OF_THE_HOST = re.compile(
    r"-(pthread|fopenmp|fno-strict-aliasing|fwrapv|fpermissive|f(un)?signed-char"
    r"|march=native|m(avx|ssse|sse|fma|f16c|bmi|popcnt)[\w.]*)"
)
_CLANGS_FOR_NVCC = {
    "-ffast-math": "--use_fast_math",
    "-fgpu-rdc": "-rdc=true",
    "-fcuda-rdc": "-rdc=true",
    "-fgpu-flush-denormals-to-zero": "-ftz=true",
    "-fgpu-default-stream=per-thread": "--default-stream=per-thread",
}
# clang allows these with no flag.
_AS_CLANG = ("--extended-lambda", "--expt-relaxed-constexpr")
_RELOCATABLE = ("-dc", "--device-c", "-dlto", "--dlink-time-opt")
_SEARCH_OPTIONS = {"-iquote": "-I", "-idirafter": "-isystem"}
_LATER_STANDARD = re.compile(r"(?:c|gnu)\+\+(17|1z|2\w)")
_DRAFTS = {"1z": "17", "2a": "20", "2b": "23", "2c": "26"}
# gpuci's compiler brings its own, and two toolkits' headers do not mix.
_TOOLKIT = re.compile(
    r"/.*/((cuda|rocm)(-[\d.]+|/[\d.]+)?|cu\d+(-\w+)?|targets/\w+-linux)/include(/cccl)?"
    r"|/usr/include"
)


class Recorded(NamedTuple):
    """One compile. Its words are the compiler's, with any files of options read in."""

    words: Sequence[str]
    source: str
    directory: str

    @property
    def is_nvcc(self) -> bool:
        programs = (word for word in self.words[:4] if not word.startswith("-"))
        names = [os.path.basename(word) for word in programs if not word.endswith(".cu")]
        is_named = any("nvcc" in name for name in names)
        return is_named or "-forward-unknown-to-host-compiler" in self.words

    @property
    def language(self) -> Language | None:
        """None for host code."""
        said = values(list(map(_usual_spelling, self.words)), "-x")[-1:]
        is_hipcc = any(os.path.basename(word) == "hipcc" for word in self.words[:4])
        if said == ["hip"] or self.source.endswith(".hip") or (is_hipcc and said != ["c"]):
            return "hip"
        return "cuda" if said in (["cu"], ["cuda"]) or self.source.endswith(".cu") else None


def portable_flags(recorded: Recorded, paths: Paths, language: Language) -> list[str]:
    flags = list(_Reader(recorded, paths, language).flags(recorded.words))
    if language == "cuda" and recorded.language == "cuda":
        flags += [] if recorded.is_nvcc else _AS_CLANG
        flags += [] if recorded.source.endswith(".cu") else ["-x=cu"]
    return flags


class _Reader(NamedTuple):
    recorded: Recorded
    paths: Paths
    language: Language

    def flags(self, words: Sequence[str]) -> Iterator[str]:
        for option in options(with_values_joined(list(map(_usual_spelling, words)))):
            if option.name == "-Xcompiler":
                yield from self.flags(re.split(r"[\s,]+", option.value.strip("\"' ")))
            elif option.name in ("-I", "-isystem", "-include"):
                yield from self._paths(option)
            elif option.name in ("-D", "-U"):
                yield from self._macros(option)
            elif option.name == "-std":
                yield from self._standard(option.value)
            elif _OF_THE_HOST.fullmatch(word := option.name.replace("-fopenmp=libomp", "-fopenmp")):
                yield f"-Xcompiler={word}" if self.language == "cuda" else word
            elif self.language == "cuda":
                yield from self._for_nvcc(option)
            elif _OF_HIPCC.fullmatch(option.name):
                yield option.name

    def _values(self, option: Option) -> list[str]:
        """Only nvcc takes commas to separate values."""
        parts = re.split(r"(?<!\\),", option.value) if self.recorded.is_nvcc else [option.value]
        return [part.replace("\\,", ",") for part in parts if part]

    def _paths(self, option: Option) -> Iterator[str]:
        for value in self._values(option):
            recorded = os.path.join(self.recorded.directory, value)
            here, path = self.paths.here(recorded), self.paths.portable(recorded)
            is_own = here.startswith(f"{self.paths.folder}/") and "-packages/" not in here
            # CMake's precompiled header includes this checkout's files, even for a base.
            if here.endswith("/cmake_pch.hxx") or (not is_own and _TOOLKIT.fullmatch(here)):
                continue
            if option.name == "-include" and not (os.path.isabs(value) or os.path.exists(here)):
                path = value  # to be found in the folders to search
            path = f"./{path}" if path.startswith(("-", "=")) else path
            yield from [f"-I{path}"] if option.name == "-I" else [option.name, path]

    def _macros(self, option: Option) -> Iterator[str]:
        for value in self._values(option):
            # A release build has no asserts, and a test that loses them could not fail.
            if value.partition("=")[0] != "NDEBUG":
                value = self.paths.within_text(value)
                escaped = value.replace(",", "\\,") if self.language == "cuda" else value
                yield option.name + escaped

    def _standard(self, name: str) -> Iterator[str]:
        """gpuci's own headers need C++17, which also builds nearly all older code."""
        if later := _LATER_STANDARD.fullmatch(name):
            year = _DRAFTS.get(later[1], later[1])
            yield f"-std=c++{year}" if self.language == "cuda" else f"-std={name}"

    def _for_nvcc(self, option: Option) -> Iterator[str]:
        if option.name in _RELOCATABLE or (option.name, option.value) == ("-rdc", "true"):
            yield "-rdc=true"
        elif option.name == "-Xptxas":
            words = re.split(r"[\s,]+", option.value)
            yield from (f"-Xptxas={word}" for word in words if _OF_PTXAS.fullmatch(word))
        elif _OF_NVCC.fullmatch(option.words[0]):
            yield option.words[0]
        elif option.name in _CLANGS_FOR_NVCC and not self.recorded.is_nvcc:
            yield from [_CLANGS_FOR_NVCC[option.name]] if self.recorded.language else ()


def _usual_spelling(word: str) -> str:
    if found := re.match("|".join(_SEARCH_OPTIONS), word):
        return _SEARCH_OPTIONS[found[0]] + word[found.end() :]
    return re.sub(r"^-x(?=cuda$|hip$|c\+\+$|c$)", "-x=", word)
