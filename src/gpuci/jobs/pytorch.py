"""Readies a suite on `cpu` for a project that uses PyTorch. Other projects get nothing."""

import functools
import re
from contextlib import suppress
from pathlib import Path

from gpuci import limits
from gpuci.project.tree import read_tree
from gpuci.toolchains import pytorch

_IMPORT = re.compile(rb"""\b(?:import|from|importorskip)[\w\s,("']{0,80}?\btorch\b""")
_INLINE_KERNEL = re.compile(rb"\bcuda_sources\b|\b__global__\b")
_READ_BYTES = 1 << 20


def has_inline_kernels(folder: Path) -> bool:
    """Whether a Python file has CUDA source for load_inline()."""
    return _uses_of_torch(folder)[1]


def variables_on_cpu(folder: Path, support_folder: str) -> dict[str, str]:
    return pytorch.variables(support_folder, "cpu") if _uses_of_torch(folder)[0] else {}


@functools.cache
def _uses_of_torch(folder: Path) -> tuple[bool, bool]:
    """Whether any file imports it, and whether any has inline kernels."""
    is_imported = False
    for name in read_tree(folder, [], limits.UPLOAD_FILES).files:
        if name.endswith(".py"):
            with suppress(OSError), (folder / name).open("rb") as file:
                text = file.read(_READ_BYTES)
                if b"load_inline" in text and _INLINE_KERNEL.search(text):
                    return True, True
                is_imported = is_imported or bool(b"torch" in text and _IMPORT.search(text))
    return is_imported, False
