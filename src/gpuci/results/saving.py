"""Writes the result and the reports."""

import os
from contextlib import suppress
from pathlib import Path

from gpuci.errors import GpuciError

FILE_NAME = "result.json"


def is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, can be written only once."""
    return str(path) in ("/dev/stdout", "/dev/stderr") or path.is_char_device() or path.is_fifo()


def discard(path: Path) -> None:
    """A link stays, as it does for `save`. A file that cannot be removed is emptied."""
    with suppress(OSError):
        if path.is_file() and not is_stream(path):
            try:
                path.resolve().unlink()
            except OSError:
                path.write_bytes(b"")


def save(text: str, path: Path) -> None:
    """A reader sees the old file or the new one, never a part."""
    try:
        if is_stream(path):
            with path.open("a", encoding="utf-8") as stream:
                stream.write(text)
            return
        real = path.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        partial = real.with_name(f".{real.name}.{os.getpid()}")
        try:
            partial.write_text(text, "utf-8")
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise GpuciError(
            f"could not write {path}: {error.strerror}. Choose another path."
        ) from None
