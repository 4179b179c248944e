"""Where the Action keeps builds and durations between runs, and under which keys."""

import hashlib
import platform
from pathlib import Path

_KEPT = ("builds", "history")


def paths(folder: Path) -> str:
    return "\n".join(str(folder / name) for name in _KEPT)


def key_prefix(name: str) -> str:
    return f"gpuci-{platform.machine()}-{hashlib.sha256(name.encode()).hexdigest()[:16]}-"


def key(name: str, folder: Path) -> str:
    """The key changes only with the contents, so a run that built nothing saves nothing."""
    digest = hashlib.sha256()
    files = sorted(path for name in _KEPT for path in (folder / name).rglob("*") if path.is_file())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return key_prefix(name) + digest.hexdigest()[:32] if files else ""
