"""Finds the project's own lines that a command's output points to.

A command may change folder as it goes, so the paths that it prints cannot be taken as they are.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuci.project import git
from gpuci.results.model import Case, Diagnostic

_AT_LINE_START = r"(?P<file>[^\s:][^:\n]{0,500}):(?P<line>\d{1,9})(?::|$)"
_IN_TRACEBACK = r'E? *File "(?P<file>[^"\n]{1,500})", line (?P<line>\d{1,9})'


@dataclass(frozen=True)
class SourceLines:
    """`folder` is the project here. `root` is its copy on the target, and `cwd` is there too."""

    folder: Path
    root: str
    cwd: str

    def of_test(self, case: Case) -> tuple[str | None, int | None]:
        """Prefers the line where the test failed to the line that defines it."""
        text = f"{case.text}\n{case.message}"
        mentions = [*_mentions(_AT_LINE_START, text), *_mentions(_IN_TRACEBACK, text)]
        for path, line in [*(each[:2] for each in mentions), (case.file, case.line)]:
            if name := self._as_given(path):
                return name, line or None
        return None, None

    def in_tracebacks(self, output: str) -> list[Diagnostic]:
        """For a crash, after which Python prints the innermost call first."""
        for path, line, text in _mentions(_IN_TRACEBACK, output.partition("Fatal Python error")[2]):
            if name := self._as_given(path):
                return [Diagnostic(severity="error", file=name, line=line, text=self.plain(text))]
        return []

    def of_compilers(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        return [
            each.model_copy(update={"file": self._meant(each), "text": self.plain(each.text)})
            for each in diagnostics
        ]

    def plain(self, text: str) -> str:
        return text.replace(os.path.join(self.root, ""), "")

    def _as_given(self, path: str) -> str | None:
        name = os.path.relpath(os.path.join(self.cwd, path), self.root)
        is_ours = "site-packages" not in name and not name.startswith(os.pardir + os.sep)
        return name if is_ours and os.path.isfile(self.folder / name) else None

    def _meant(self, diagnostic: Diagnostic) -> str | None:
        """Finds the file by the end of its path, and if several fit, by the quoted line."""
        if not diagnostic.file or os.path.isabs(diagnostic.file):
            return self._as_given(diagnostic.file or "")
        # CMake counts from the top of the sources, and quotes no line.
        if diagnostic.text.startswith("CMake ") and (name := self._as_given(diagnostic.file)):
            return name
        ending = "/" + re.sub(r"^(\.\./)+", "", os.path.normpath(diagnostic.file))
        names = {name for name in _files(self.folder) if f"/{name}".endswith(ending)}
        names |= set(filter(None, [self._as_given(diagnostic.file)]))
        if len(names) > 1:
            names = {name for name in names if _is_quoted(self.folder / name, diagnostic)}
        return names.pop() if len(names) == 1 else None


def _mentions(pattern: str, text: str) -> Iterator[tuple[str, int, str]]:
    for match in re.finditer(f"^{pattern}.*", text, re.MULTILINE):
        yield match["file"], int(match["line"]), match[0].strip()


@functools.cache
def _files(folder: Path) -> list[str]:
    return [name for name in git.unignored(folder) or () if os.path.isfile(folder / name)]


def _is_quoted(path: Path, diagnostic: Diagnostic) -> bool:
    lines = path.read_text("utf-8", "replace").split("\n")
    line = "".join(lines[diagnostic.line - 1 : diagnostic.line]) if diagnostic.line else ""
    return bool(line.strip()) and "".join(line.split()) in "".join(diagnostic.text.split())
