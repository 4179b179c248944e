"""Writes the result and the reports."""

import os
import re
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from gpuci.errors import GpuciError

FILE_NAME = "result.json"
# How the JSON, JUnit, Markdown and HTML reports begin.
_REPORT_START = re.compile(
    r'\ufeff?\{\s*"format":\s*\d+,\s*"gpuci":'
    r'|<\?xml[^>]*>\s*<testsuites name="gpuci"'
    r"|### \S+ (PASSED|FAILED|INTERRUPTED): "
    r'|\s*<!doctype html>.*href="data:,">\s*<title>(Passed|Failed|Interrupted): ',
    re.DOTALL,
)
# A number, then a job's name and target, which are cut at 100 characters.
_JOB_FOLDER = re.compile(r"\d+-([\w.-]*@[\w.@-]*|[\w.-]{100})")


def is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/stdout, can be written only once."""
    return str(path) in ("/dev/stdout", "/dev/stderr") or path.is_char_device() or path.is_fifo()


def is_report(path: Path) -> bool:
    """Whether gpuci wrote the file. A slip such as `--json kernel.cu` names a user's file."""
    with suppress(OSError):
        if path.is_file() and not is_stream(path):
            with path.open(encoding="utf-8", errors="replace") as file:
                return bool(_REPORT_START.match(file.read(2000)))
    return False


def discard(path: Path) -> None:
    """Removes a link's target, not the link. A file that cannot be removed is emptied."""
    with suppress(OSError):
        try:
            path.resolve().unlink()
        except OSError:
            path.write_bytes(b"")


def discard_junit_copies(log_folder: Path, kept: Container[str | None] = ()) -> None:
    """Removes the JUnit files of earlier runs, since a CI service may collect them by a glob."""
    with suppress(OSError):
        for log in Path(os.path.realpath(log_folder)).glob("*.log"):
            files = log.with_suffix("")
            if _JOB_FOLDER.fullmatch(files.name) and not (files.is_symlink() or str(files) in kept):
                shutil.rmtree(files / "junit", ignore_errors=True)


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
