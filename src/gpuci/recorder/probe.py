"""Reads a compiler's programs and search paths from its -v output for an empty file."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from typing import Sequence

from ..target_tools.flags import values
from ..worker.cache.unlisted import PLUGINS_AND_PROFILES

# Compilers and linkers read these variables. The probe shows most of their effects.
RELEVANT_VARIABLES = (
    r"C(_INCLUDE_|PLUS_INCLUDE_|OMPILER_)?PATH$|LIBRARY_PATH$|LD_RUN_PATH$|GCC_|CCC_|NVCC_"
    r"|SOURCE_DATE_EPOCH$|(PTXAS|CUDAFE|NVVM|OPENCC)_FLAGS$|CICC_|HIPCC_|HIP_(?!VISIBLE)|ROCM_"
    r"|(SYSTEM_)?INCLUDES$|LIBRARIES$"  # nvcc.profile adds to these
)
LINKER_VERSION = ["ld", "--version"]

_SEARCHED = re.compile(
    r'^ignoring nonexistent directory "(.*)"$'
    r"|^ (?!.* -(?:E|cc1) )(\S.*)$(?=(?:\n .*)*\n(?:End of s|#inc))",
    re.MULTILINE,
)
_LIBRARY_FOLDER = re.compile(
    r'(?:(?<=^LIBRARY_PATH=)|(?<=^libraries: =)).*|(?<="-L)[^"\n]*', re.MULTILINE
)
_LINKERS_FOLDER = re.compile(r"(?<![^ ,=])(?:-L|--library-path)[ ,=]?(?:-Xlinker )?([^\s,]+)")
_PROGRAM = re.compile(r'^COLLECT_GCC=(.*)|^ "([^"\n]*)" -cc1 |^ (/\S*) -E ', re.MULTILINE)
_BITCODE = re.compile(r'-mlink-builtin-bitcode "?(/.*?\.bc)\b')
_OWN_FOLDER = re.compile(
    r"^(?:#\$ (?:_HERE_|CICC_PATH|NVVMIR_LIBRARY_DIR)=|InstalledDir: )(.*)", re.MULTILINE
)
_OWN_FILES = ("nvcc", "cudafe++", "cicc", "ptxas", "fatbinary", "nvlink", "libdevice.10.bc", "lld")
# Paths and temporary names differ between runs. The cache checks the programs themselves instead.
_UNSTEADY = re.compile(r"^#\$ (LD_LIBRARY_)?PATH=.*|tmpxft[\w-]+", re.MULTILINE)


@dataclass(frozen=True)
class CompilerProbe:
    identity: str
    include_path: list[str]
    library_path: list[str]
    # The programs that the compiler runs, and the device libraries that it links in.
    programs: list[str]
    # Whether the linker has --dependency-file, which binutils gained in 2.35.
    linker_lists_inputs: bool
    # A wrapper or a variable may add options that gpuci's commands do not show.
    has_hidden_inputs: bool

    def search_path(self, flags: Sequence[str], links: bool) -> list[str]:
        if links:
            passed_on = _LINKERS_FOLDER.findall(" ".join(flags))
            return [*dict.fromkeys([*values(flags, "-L"), *passed_on]), *self.library_path]
        # -include looks in the current folder first.
        here = ["."] if values(flags, "-include") else []
        return [*here, *values(flags, "-I", "-isystem"), *self.include_path]


def parse_probe(program: str, output: str) -> CompilerProbe | None:
    """None if the compiler printed no search path. Nothing can then be cached safely."""
    if "End of search list" not in output:
        return None
    called = map("".join, _PROGRAM.findall(output))
    own = (f"{folder}/{name}" for folder in _OWN_FOLDER.findall(output) for name in _OWN_FILES)
    programs = [program, "as", "ld", *called, *_BITCODE.findall(output), *own]
    libraries = [path for paths in _LIBRARY_FOLDER.findall(output) for path in paths.split(":")]
    linker = re.search(r"^GNU ld .*?(\d+)\.(\d+)|^(?:\w+ )?LLD |^mold ", output, re.MULTILINE)
    is_new = linker and (not linker[1] or (int(linker[1]), int(linker[2])) >= (2, 35))
    return CompilerProbe(
        identity=hashlib.sha256(_UNSTEADY.sub("", output).encode()).hexdigest(),
        include_path=list(dict.fromkeys(map("".join, _SEARCHED.findall(output)))),
        library_path=list(dict.fromkeys(path.rstrip("/") for path in libraries)),
        programs=list(dict.fromkeys(programs)),
        has_hidden_inputs=bool(re.search(PLUGINS_AND_PROFILES, output)),
        linker_lists_inputs=bool(is_new),
    )
