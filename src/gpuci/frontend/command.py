"""The front end's command line, which only gpuci's toolchains call."""

from __future__ import annotations

import dataclasses
import json
import re
import sys
from pathlib import Path

from .merge import merge
from .outline import kernels
from .tokens import Source, Unsupported
from .translate import translate, uses_volatile


def read(path: str) -> str:
    return Path(path).read_text("utf-8", "surrogateescape")


def outline_command(preprocessed: str, output: str) -> None:
    found = kernels(Source(read(preprocessed)))
    Path(output).write_text(json.dumps([dataclasses.asdict(kernel) for kernel in found]))


def translate_command(
    host_pass: str, device_pass: str, output: str, foreign_headers: str, volatile_flags: str
) -> None:
    """Writes OUTPUT, and OUTPUT.flags with the further compiler flags that it needs."""
    source, device_text = Source(read(host_pass)), read(device_pass)
    for include in reversed(source.includes):
        if foreign := re.search(foreign_headers, include.header):
            raise Unsupported(f"<{foreign['header']}>", include.file, include.line)
    if device_text != source.text:
        source = Source(merge(source, Source(device_text)))
    Path(output).write_text(translate(source), "utf-8", "surrogateescape")
    Path(output + ".flags").write_text(volatile_flags if uses_volatile(source) else "")


def main() -> None:
    try:
        if sys.argv[1] == "outline":
            outline_command(*sys.argv[2:])
        else:
            translate_command(*sys.argv[2:])
    except Unsupported as error:
        sys.exit(str(error))
