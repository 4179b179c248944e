"""Gives the base a virtual environment of its own, layered over one in the checkout.

The new environment finds the same packages. Whatever the base installs stays in the new
environment, and editable installs point at the base's files.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from gpuci.worker.wire import Message

# The files that an editable install leaves, with any build backend.
_POINTERS = ("*.pth", "*.egg-link", "*editable*.py")
_LONGEST_SCRIPT = 1 << 16


def layered(original: Path, copy: str, relocate: Callable[[str], str]) -> Iterator[Message]:
    """Entries for the worker to place. `relocate` maps the checkout's paths to the base's."""

    def rewritten(path: Path) -> Message:
        text = os.fsdecode(path.read_bytes()).replace(str(original.resolve()), str(original))
        return {**at(path), "text": relocate(text), "executable": os.access(path, os.X_OK)}

    def at(path: Path) -> Message:
        return {"path": f"{copy}/{path.relative_to(original)}", "replaces": True}

    if (original / "conda-meta").exists():  # its programs have its path built in
        yield from ({**at(path), "link": str(path)} for path in original.iterdir())
        return
    for path in [*original.iterdir(), *original.glob("bin/*")]:
        if path.is_symlink():
            yield {**at(path), "link": str(path.readlink())}
        elif _is_short_text(path):
            yield rewritten(path)
        elif path.name.startswith("python"):  # Python finds its environment from its own path
            yield {**at(path), "copy": str(path)}
        elif path.name not in ("bin", "lib", "lib64"):
            yield {**at(path), "link": str(path)}
    for site in original.glob("lib*/python*/site-packages"):
        if not site.parents[1].is_symlink():
            # This file must sort first, since the other .pth files import from the original.
            yield {**at(site / "00-gpuci.pth"), "text": f"{site}\n"}
            yield from (rewritten(path) for pattern in _POINTERS for path in site.glob(pattern))


def _is_short_text(path: Path) -> bool:
    is_short = path.is_file() and path.stat().st_size <= _LONGEST_SCRIPT
    return is_short and b"\0" not in path.read_bytes()
