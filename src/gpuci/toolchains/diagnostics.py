"""Reads a build's errors and warnings, and tells which mean that it lacks an architecture."""

import re
from collections.abc import Iterator

from gpuci import archs
from gpuci.results.model import Diagnostic
from gpuci.toolchains.base import ERROR_LINE, first_error
from gpuci.util.text import one_line

_MOST = 20
_MOST_LINES = 12
_START = re.compile(
    r"(?:\./)?(?:(?P<file>[^\s:][^:]*?)(?:\((?P<edg>\d+)\)|:(?P<line>\d+)(?::\d+)?): "
    r"|[\w+./-]+ ?:? )?"
    r"(?:fatal |catastrophic )?(?P<severity>error|fatal|warning)\b[^:]{0,20}: "
)
# Lines that end a diagnostic, and belong to none.
_OTHER = re.compile(
    r"ptxas info|.*:\d+: Function Name: |.*remark: |Remark: |In file included"
    r"|\d+ (catastrophic )?(error|warning)s? |compilation terminated|Compilation terminated"
    r"|\S+: (In|At) |g?make\b|ptxas fatal +: Ptx assembly aborted|\[ *\d+%\]"
)
# ptxas names a temporary file and a line in it, which mean nothing to the author.
_PTX_PLACE = re.compile(r"^ptxas \S.*?\.ptx, line \d+;", re.MULTILINE)
_CMAKE = re.compile(
    r"^CMake Error(?: at (?P<place>.*)| in .*|: .*)\n?(?P<text>(?:(?:  .*)?\n)*)"
    r"(?:Call Stack .*\n(?P<stack>(?:  .*\n)*))?",
    re.MULTILINE,
)
_CMAKE_FRAME = re.compile(r"^ *([^/ ].*?):(\d+)", re.MULTILINE)
_MAKE = re.compile(r"^(?:([^:\n]+):(\d+)|g?make(?:\[\d+\])?): \*\*\* .*  Stop\.$", re.MULTILINE)
_MOST_CMAKE_LINES = 30
_REFUSED_ARCH = re.compile(
    r"(?:Unsupported gpu architecture|fatal +: Value) '(?:compute|sm)_(\w+)'"
    r"|(?:unsupported HIP gpu architecture:|invalid target ID) '?([\w-]+)"
)


def parse_diagnostics(output: str) -> list[Diagnostic]:
    """Errors come first. A diagnostic that the host and device passes both print appears once."""
    by_first_line: dict[str, tuple[re.Match[str], list[str]]] = {}
    lines: list[str] = []
    of_compilers = _MAKE.sub("make", _CMAKE.sub("make\n", output))
    for line in _PTX_PLACE.sub("ptxas", of_compilers).splitlines():
        line = line[:500].rstrip()
        if _OTHER.match(line):
            lines = []
        elif start := _START.match(line):
            lines = [line.removeprefix("./")]
            by_first_line.setdefault(lines[0], (start, lines))
        elif line and len(lines) < _MOST_LINES:
            lines.append(line)
    found = [
        Diagnostic(
            severity="warning" if start["severity"] == "warning" else "error",
            file=start["file"],
            line=int(start["edg"] or start["line"] or 0) or None,
            text="\n".join(lines),
        )
        for start, lines in by_first_line.values()
    ]
    found += {each.text: each for _, each in _of_build_systems(output)}.values()
    return sorted(found, key=lambda each: each.severity)[:_MOST]


def first_cause(output: str) -> str | None:
    """The first error in one line, be it a compiler's or a build system's."""
    start, own = min(_of_build_systems(output), key=lambda each: each[0], default=(0, None))
    if own and not ERROR_LINE.search(output, 0, start):
        return one_line(" ".join(own.text.split()), 300)
    return first_error(output)


def _of_build_systems(output: str) -> Iterator[tuple[int, Diagnostic]]:
    """Each error of CMake or Make, and where in the output it starts."""
    for found in _CMAKE.finditer(output):
        # CMake's own modules have absolute paths, and the project's files have not.
        frame = _CMAKE_FRAME.search(f"{found['place'] or ''}\n{found['stack'] or ''}")
        heading = f"CMake Error at {frame[1]}:{frame[2]}:" if frame else found[0].partition("\n")[0]
        lines = [line[:500] for line in (heading, *found["text"].splitlines()) if line.strip()]
        file, line = (frame[1], int(frame[2][:9])) if frame else (None, None)
        text = "\n".join(lines[:_MOST_CMAKE_LINES])
        yield found.start(), Diagnostic(severity="error", file=file, line=line, text=text)
    for found in _MAKE.finditer(output):
        line, text = int((found[2] or "0")[:9]) or None, found[0][:500]
        yield found.start(), Diagnostic(severity="error", file=found[1], line=line, text=text)


def lacking_arch(output: str, arch: str, compiler: str) -> str | None:
    if f"ROCm device library for {archs.base(arch)}" in output:
        return f"{compiler} has no device library for {arch}. Install a ROCm that supports it"
    refused = {f"sm_{nvidia}" if nvidia else amd for nvidia, amd in _REFUSED_ARCH.findall(output)}
    if not refused & {arch, archs.base(arch)}:
        return None
    needed = archs.needs(arch)
    fix = f"That needs {needed}" if needed else "Check the name, or use a newer compiler"
    return f"{compiler} cannot build for {arch}. {fix}"
