"""One command line of nvcc, hipcc, clang or gcc, as a project's own build wrote it."""

from __future__ import annotations

import os
import shlex
from enum import Enum
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from .flags import Option, options, values

_SOURCES = (".cu", ".hip", ".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_HEADERS = (".cuh", ".h", ".hpp")
_DEEPEST_FILE = 16
LISTS_INPUTS = (
    *("-MD", "--generate-dependencies-with-compile"),
    *("-MMD", "--generate-nonsystem-dependencies-with-compile"),
)


class Stage(Enum):
    """How far a command goes. The values are the options that stop it there."""

    # It preprocesses, or only answers a question.
    OTHER = (
        "-E --preprocess -M --generate-dependencies -MM --generate-nonsystem-dependencies -S"
        " -cuda --cuda -fsyntax-only -dryrun --dryrun -### -cc1 -cc1as -V --version -h --help"
    )
    # It makes a file of device code alone.
    DEVICE_CODE = "-cubin --cubin -fatbin --fatbin -ptx --ptx -optix-ir --optix-ir --genco"
    DEVICE_LINK = "-dlink --device-link"
    COMPILE = "-c --compile -dc --device-c -dw --device-w"
    ARCHIVE = "-lib --lib"
    # It compiles any sources, and links a program or a shared library.
    LINK = ""


class CommandLine(NamedTuple):
    # The arguments, with each file of options read in.
    words: Sequence[str]

    @classmethod
    def read(cls, arguments: Sequence[str], folder: str) -> CommandLine:
        """Raises OSError or ValueError if a file of options cannot be read."""
        return cls(list(_expanded(arguments, folder, 0)))

    @property
    def options(self) -> Sequence[Option]:
        return options(self.words)

    def has(self, *names: str) -> bool:
        return any(option.name in names for option in self.options)

    def value(self, name: str) -> str | None:
        """The last one that is given, with any commas in it."""
        return next((each.value for each in reversed(self.options) if each.name == name), None)

    @property
    def stage(self) -> Stage:
        return next((each for each in Stage if self.has(*each.value.split())), Stage.LINK)

    @property
    def sources(self) -> list[str]:
        names = (each.name for each in self.options if not each.name.startswith("-"))
        is_forced = {"cu", "hip"} & {*values(self.words, "-x")}
        return [name for name in names if name.endswith(_SOURCES + _HEADERS * bool(is_forced))]

    @property
    def names_a_file(self) -> bool:
        return any(not each.name.startswith("-") for each in self.options)

    @property
    def flags(self) -> list[str]:
        """All but the sources, and the options that name the stage or an output."""
        dropped = {*self.sources, *self.stage.value.split(), "-o", "-odir", "-MF", "-MT", "-MQ"}
        dropped |= {*LISTS_INPUTS, "-MP"}
        kept = [word for each in self.options if each.name not in dropped for word in each.words]
        return [*kept, "-rdc=true"] if self.has("-dc", "--device-c") else kept


def _expanded(arguments: Sequence[str], folder: str, depth: int) -> Iterator[str]:
    if depth > _DEEPEST_FILE:
        raise ValueError("a file of options includes itself")
    for option in options(arguments):
        if option.name == "-optf":
            files = option.value.split(",")
        elif option.name.startswith("@"):
            files = [option.name[1:]]
        else:
            yield from option.words
            continue
        for file in files:
            text = os.fsdecode(Path(folder, file).read_bytes()).lstrip("\ufeff")
            yield from _expanded(shlex.split(text), folder, depth + 1)
