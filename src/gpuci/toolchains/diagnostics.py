"""Divides a compiler's output into its errors and warnings."""

import re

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
