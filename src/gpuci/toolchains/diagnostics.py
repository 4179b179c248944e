"""Reads a compiler's errors and warnings, and tells which mean that it lacks an architecture."""

import re

from gpuci import archs
from gpuci.results.model import Diagnostic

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
_REFUSED_ARCH = re.compile(
    r"(?:Unsupported gpu architecture|fatal +: Value) '(?:compute|sm)_(\w+)'"
    r"|(?:unsupported HIP gpu architecture:|invalid target ID) '?([\w-]+)"
)


def parse_diagnostics(output: str) -> list[Diagnostic]:
    """Errors come first. A diagnostic that the host and device passes both print appears once."""
    by_first_line: dict[str, tuple[re.Match[str], list[str]]] = {}
    lines: list[str] = []
    for line in _PTX_PLACE.sub("ptxas", output).splitlines():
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
    return sorted(found, key=lambda each: each.severity)[:_MOST]


def lacking_arch(output: str, arch: str, compiler: str) -> str | None:
    if f"ROCm device library for {archs.base(arch)}" in output:
        return f"{compiler} has no device library for {arch}. Install a ROCm that supports it"
    refused = {f"sm_{nvidia}" if nvidia else amd for nvidia, amd in _REFUSED_ARCH.findall(output)}
    if not refused & {arch, archs.base(arch)}:
        return None
    needed = archs.needs(arch)
    fix = f"That needs {needed}" if needed else "Check the name, or use a newer compiler"
    return f"{compiler} cannot build for {arch}. {fix}"
