"""Reads a compiler's flags. Each nvcc option has two names, and three ways to take a value."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple, Sequence

_SHORT_NAMES = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-path": "-I",
    "--system-include": "-isystem",
    "--pre-include": "-include",
    "--library": "-l",
    "--library-path": "-L",
    "--std": "-std",
    "--compiler-bindir": "-ccbin",
    "--compiler-options": "-Xcompiler",
    "--linker-options": "-Xlinker",
    "--ptxas-options": "-Xptxas",
    "--gpu-architecture": "-arch",
    "--gpu-code": "-code",
    "--generate-code": "-gencode",
    "--cudart": "-cudart",
    "--x": "-x",
    "--options-file": "-optf",
    "--offload-arch": "--offload-arch",
    "--amdgpu-target": "--offload-arch",
    "--cuda-gpu-arch": "--offload-arch",
    "--output-file": "-o",
    "--output-directory": "-odir",
    "--dependency-output": "-MF",
    "--dependency-target-name": "-MT",
    "--keep-dir": "-keep-dir",
    "--threads": "-t",
    "--maxrregcount": "-maxrregcount",
    "--relocatable-device-code": "-rdc",
    "--nvlink-options": "-Xnvlink",
}
# The next word is these options' value, though it may look like an option or a source.
_PASSING_ON = ("-MQ", "-Xcudafe", "-Xfatbin", "-Xclang", "-mllvm", "-Xoffload-linker", "-dumpbase")
_TAKES_VALUE = frozenset([*_SHORT_NAMES.values(), *_PASSING_ON])
_JOINED = ("-D", "-U", "-I", "-L", "-l")
_NOT_LIBRARIES = ("-lineinfo", "-lib", "-link", "-ldir", "-lto", "-ltoir")
LINKER_INPUTS = (".o", ".a", ".so")
ARCH_OPTIONS = ("-arch", "-code", "-gencode", "--offload-arch")
# These options differ between files. They do not affect a compiler's probe.
PER_FILE = (*ARCH_OPTIONS, "-D", "-U", "-I", "-isystem", "-include", "-l", "-L", "-x")


class Option(NamedTuple):
    # The short name, or the word itself for an option that gpuci does not interpret.
    name: str
    value: str
    words: tuple[str, ...]


def options(flags: Sequence[str]) -> Sequence[Option]:
    return _parse(*flags)


@functools.lru_cache(maxsize=1024)  # each build searches the same flags about twenty times
def _parse(*flags: str) -> Sequence[Option]:
    found, words = [], iter(flags)
    for word in words:
        name, equals, value = word.partition("=")
        name = _SHORT_NAMES.get(name, name)
        if name in _TAKES_VALUE:
            value = value if equals else next(words, "")
            found.append(Option(name, value, (word,) if equals else (word, value)))
        elif word.startswith(_JOINED) and name not in _NOT_LIBRARIES:
            found.append(Option(word[:2], word[2:], (word,)))
        elif joined := re.match("(-isystem|-M[FTQ])(.+)", word):
            found.append(Option(joined[1], joined[2], (word,)))
        else:
            found.append(Option(word, "", (word,)))
    return tuple(found)


def values(flags: Sequence[str], *names: str) -> list[str]:
    """The values of all these options. As in nvcc, commas separate values."""
    chosen = (option for option in options(flags) if option.name in names)
    return [value for option in chosen for value in option.value.split(",")]


def only(flags: Sequence[str], *names: str) -> list[str]:
    chosen = (each for each in options(flags) if each.name.partition("=")[0] in names)
    return [word for option in chosen for word in option.words]


def without(flags: Sequence[str], *names: str) -> list[str]:
    """The flags, less these options and the linker's input files."""
    kept = (each for each in options(flags) if each.name not in names and not is_linker_input(each))
    return [word for option in kept for word in option.words]


def for_one_arch(flags: Sequence[str]) -> list[str]:
    """A build is for its own architecture alone. -arch=lto_90 also stands for -dlto."""
    implied = ["-dlto"] if any(arch.startswith("lto_") for arch in values(flags, "-arch")) else []
    return [*without(flags, *ARCH_OPTIONS), *linker_inputs(flags), *implied]


def linker_inputs(flags: Sequence[str]) -> list[str]:
    return [option.name for option in options(flags) if is_linker_input(option)]


def is_linker_input(option: Option) -> bool:
    return not option.name.startswith("-") and option.name.endswith(LINKER_INPUTS)


def is_relocatable_hip(flags: Sequence[str]) -> bool:
    chosen = only(flags, "-fgpu-rdc", "-fcuda-rdc", "-fno-gpu-rdc", "-fno-cuda-rdc")
    return bool(chosen) and not chosen[-1].startswith("-fno-")
