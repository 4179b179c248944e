"""Finds the files that a remote build may read, so that nothing else leaves this machine.

Conditions are ignored, so it finds too many files and not too few. Only the compiler decides what
a file means.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_INCLUDE = re.compile(
    rb'(?:#[ \t]*(?:include(?:_next)?|embed)|__has_include[ \t]*\()[ \t]*["<]([^">\n]+)[">]'
)
# For `#include NAME`, where a #define or a -D gives the name.
_HEADER_NAME = re.compile(rb'["<]([^"<>\s]+\.(?:h|hh|hpp|hxx|cuh|cu|hip|inc|inl))[">]')
_SCANNED_BYTES = 16 << 20


class IncludeScanner:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[str, set[str]] = {}
        # The files scanned so far that mention the C++ library.
        self.using_std: set[str] = set()

    def closure(
        self, roots: Iterable[str], search_path: Sequence[str], flags: Sequence[str]
    ) -> set[str]:
        """The roots and all that they include, relative to the project.

        Absolute paths are taken to be the target's own, and are left alone.
        """
        named_by_flags = set(map(os.fsdecode, _HEADER_NAME.findall(os.fsencode(" ".join(flags)))))
        found: set[str] = set()
        pending = list(roots)
        while pending:
            path = os.path.normpath(pending.pop())
            if path in found or os.path.isabs(path) or not os.path.isfile(self._folder / path):
                continue
            found.add(path)
            pending += (
                os.path.join(place, name)
                for name in self._names_in(path) | named_by_flags
                for place in (os.path.dirname(path), *search_path)
            )
        return found

    def _names_in(self, path: str) -> set[str]:
        if path not in self._names:
            with (self._folder / path).open("rb") as file:
                text = file.read(_SCANNED_BYTES)
            if re.search(rb"\bstd\b", text):
                self.using_std.add(path)
            self._names[path] = set(
                map(os.fsdecode, _INCLUDE.findall(text) + _HEADER_NAME.findall(text))
            )
        return self._names[path]
