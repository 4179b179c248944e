"""Kernel files that no build system covers."""

import posixpath
import re
from collections import defaultdict

from gpuci.project.survey.files import Files, join

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
_MOST_READ, _MOST_FOLDERS = 200, 4


def include_folders(files: Files) -> list[str]:
    """The folders that hold headers which the kernel files include, and would not find."""
    headers = defaultdict[str, list[str]](list)
    for path in files.under("", ".h", ".hpp", ".cuh", ".hxx", ".inl"):
        headers[posixpath.basename(path)].append(path)
    folders: dict[str, None] = {}
    for source in files.kernel_files[:_MOST_READ]:
        for name in _INCLUDE.findall(files.read(source)):
            paths = headers.get(posixpath.basename(name), [])
            fitting = [path for path in paths if f"/{path}".endswith(f"/{name}")]
            if len(fitting) == 1 and join(posixpath.dirname(source), name) not in files:
                folders[fitting[0].removesuffix(name).rstrip("/") or "."] = None
    return list(folders)[:_MOST_FOLDERS]
