"""After the build: gathers the records, and finds the device code in the files that it made."""

from __future__ import annotations

import glob
import json
import os
import sys
from pathlib import Path
from typing import Any, Iterator

from ..target_tools.device_code import Image, images_in
from ..target_tools.gpu_elf import kernel_digests
from .compile import TRIAL
from .settings import Settings

_STARTS = (b"\x7fELF", b"!<arch>", b"\x50\xed\x55\xba", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")
# Installed packages, whose device code the build did not compile.
_OTHERS = ("site-packages", "dist-packages", "conda-meta", "node_modules")
_GPU_MACHINES = (b"\xbe\x00", b"\xe0\x00")
_PROGRAM_OR_LIBRARY = (b"\x02\x00", b"\x03\x00")


def main() -> None:
    """Takes SETTINGS OUTPUT [PATTERN...], and runs in the project's folder."""
    settings, output, patterns = Settings(**json.loads(sys.argv[1])), sys.argv[2], sys.argv[3:]
    folder = Path(settings.folder)
    records = [json.loads(path.read_text()) for path in folder.glob("call-*.json")]
    matches = {pattern: _matching(pattern) for pattern in patterns}
    if patterns:
        built = {unit["output"] for record in records for unit in record.get("units", ())}
        paths = {*map(os.path.relpath, filter(os.path.isfile, built))}.union(*matches.values())
    else:
        paths = {*_made_since((folder / "started").stat().st_mtime_ns, settings.tree)}
    files = {path: _describe(path, settings.arch) for path in sorted(paths)}
    if not patterns:  # a project may build for the other vendor too, whatever it is asked
        files = {path: x for path, x in files.items() if _has_vendor(x["archs"], settings.arch)}
    report = {
        "records": records,
        "matches": matches,
        "files": files,
        "crash": "".join(path.read_text("utf-8") for path in folder.glob("crash")),
    }
    Path(output).write_text(json.dumps(report))


def _matching(pattern: str) -> list[str]:
    paths = filter(os.path.isfile, {pattern, *glob.glob(pattern, recursive=True)})
    return sorted({*map(os.path.normpath, paths)})


def _made_since(start_ns: int, tree: str) -> Iterator[str]:
    for parent, folders, names in os.walk(tree):
        folders[:] = [name for name in folders if name not in _OTHERS]
        for path in (Path(parent, name) for name in names):
            if path.is_symlink() or not path.is_file() or TRIAL.search(str(path)):
                continue
            if path.stat().st_mtime_ns >= start_ns and _start_of(str(path)).startswith(_STARTS):
                yield os.path.relpath(path)


def _describe(path: str, arch: str) -> dict[str, Any]:
    start, archs = _start_of(path), set()
    kernels: dict[str, list[str]] = {}
    for image in images_in(path):
        archs.add(image.arch)
        for symbol, digest in kernel_digests(image.elf).items() if _is_for(image, arch) else ():
            kernels.setdefault(symbol, []).append(digest)
    is_linked = start[16:18] in _PROGRAM_OR_LIBRARY and start[18:20] not in _GPU_MACHINES
    return {"archs": sorted(archs), "kernels": kernels, "is_linked": is_linked or start[:1] == b"!"}


def _has_vendor(archs: list[str], arch: str) -> bool:
    return any(each.startswith("gfx") == arch.startswith("gfx") for each in archs)


def _is_for(image: Image, arch: str) -> bool:
    def gpu(name: str) -> str:
        return name.partition(":")[0] if name.startswith("gfx") else name.rstrip("af")

    return gpu(image.arch) == gpu(arch)


def _start_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(32)
