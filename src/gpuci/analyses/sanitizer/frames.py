"""Places in code, as the releases of compute-sanitizer write them."""

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_OFFSET = r"0x[0-9a-f]+"
_SOURCE = r"(?P<file>[^:]+):(?P<line>\d{1,9})"
_LAYOUTS = [
    re.compile(each)
    for each in (
        # Up to the first releases of CUDA 12, the file comes before the function.
        rf"(?:{_OFFSET} in )?{_SOURCE}:(?P<function>.+?)(?: \[{_OFFSET}\]| \(.* : {_OFFSET}\))?",
        rf"(?P<function>.+?)[+:]{_OFFSET}(?: in {_SOURCE})?",
        rf"(?:{_OFFSET} in )?(?P<function>(?!0x).+?)(?: \[{_OFFSET}\])?",
    )
]
_GOOGLETEST = re.compile(r"Host Frame:.*?\b(\w+?)_(\w+)_Test(?:<.*>)?::TestBody\(")
_PYTEST = re.compile(r"Host Frame: ?(test\w*) in (?:.*/)?(test\w*\.py|\w+_test\.py):\d")
_DEPTH = dict.fromkeys("(<[", 1) | dict.fromkeys(")>]", -1)
_LONGEST = 20_000


class Frame(NamedTuple):
    function: str | None = None
    file: str | None = None
    line: int | None = None


def read_frame(text: str) -> Frame:
    matches = (layout.fullmatch(text.strip()) for layout in _LAYOUTS if len(text) < _LONGEST)
    if not (match := next(filter(None, matches), None)):
        return Frame()
    parts = match.groupdict()
    line = int(parts["line"]) if parts.get("line") else None
    return Frame(_name(parts["function"]), parts.get("file"), line)


def read_test(report: Sequence[str]) -> str | None:
    """The outermost test among the host's frames. They do not tell a test's parameters."""
    for line in (each for each in reversed(report) if len(each) < _LONGEST):
        if "::TestBody(" in line and (match := _GOOGLETEST.match(line)):
            return f"{match[1]}.{match[2]}"
        if match := _PYTEST.match(line):
            return f"{match[2]}::{match[1]}"
    return None


def in_project(file: str, sources: Collection[str]) -> str | None:
    """Matches by the end of the path, since a cached build holds an earlier run's paths."""
    path = posixpath.normpath(file)
    tails = {name: "/" + re.sub(r"^(\.\./)+", "", name).lstrip("/") for name in sources}
    if fitting := [name for name, tail in tails.items() if f"/{path}".endswith(tail)]:
        return max(fitting, key=lambda name: len(tails[name]))
    namesakes = [name for name, tail in tails.items() if tail.endswith(f"/{path}")]
    return namesakes[0] if len(namesakes) == 1 else None


def _name(signature: str) -> str:
    """Without its return type and parameters, nor the casts in its template arguments."""
    text, depth, start = signature.replace("(anonymous namespace)::", ""), 0, 0
    for index, character in enumerate(text):
        if not depth and character == "(":
            text = text[:index]
            break
        if not depth and character == " " and text[start:index][-8:] != "operator":
            start = index + 1
        depth += _DEPTH.get(character, 0)
    return re.sub(r"\([\w :]+\)(?=-?\d)", "", text[start:]).strip().lstrip("*&")
