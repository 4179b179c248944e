"""After the build: gathers the records, and finds the device code in the files that it made."""

from __future__ import annotations

import glob
import json
import os
import sys
from pathlib import Path
from typing import Any

from ..target_tools.device_code import Image, images_in
from ..target_tools.gpu_elf import as_in_source, kernel_digests
from .built_files import is_linked, made_since
from .settings import Settings


def main() -> None:
    """Takes SETTINGS OUTPUT [PATTERN...], and runs in the project's folder."""
    settings, output, patterns = Settings(**json.loads(sys.argv[1])), sys.argv[2], sys.argv[3:]
    folder = Path(settings.folder)
    # A build may compile one source to one output several times. Only their order tells them apart.
    calls = sorted(folder.glob("call-*.json"), key=lambda path: path.stat().st_mtime_ns)
    records = [json.loads(path.read_text()) for path in calls]
    matches = {pattern: _matching(pattern) for pattern in patterns}
    paths = made_since((folder / "started").stat().st_mtime_ns, settings.tree)
    if patterns:  # any other library may be a download, and huge
        built = {unit["output"] for record in records for unit in record.get("units", ())}
        paths = {path for path in paths if not is_linked(path)}
        paths.update(map(os.path.relpath, filter(os.path.isfile, built)), *matches.values())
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


def _describe(path: str, arch: str) -> dict[str, Any]:
    archs = set()
    kernels: dict[str, list[str]] = {}
    for image in images_in(path):
        archs.add(image.arch)
        for symbol, digest in kernel_digests(image.elf).items() if _is_for(image, arch) else ():
            kernels.setdefault(as_in_source(symbol), []).append(digest)
    return {"archs": sorted(archs), "kernels": kernels, "is_linked": is_linked(path)}


def _has_vendor(archs: list[str], arch: str) -> bool:
    return any(each.startswith("gfx") == arch.startswith("gfx") for each in archs)


def _is_for(image: Image, arch: str) -> bool:
    def gpu(name: str) -> str:
        return name.partition(":")[0] if name.startswith("gfx") else name.rstrip("af")

    return gpu(image.arch) == gpu(arch)
