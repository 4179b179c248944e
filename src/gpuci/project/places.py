"""Finds the line of the project's source that a failed test's text points to."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuci.results.model import Case

# As pytest and GoogleTest start a line, and as Python prints a traceback.
_PLACE = re.compile(
    r'^(?:([^\s:][^:\n]{0,500}):(\d{1,9})(?::|$)| *File "([^"\n]{1,500})", line (\d{1,9}))',
    re.MULTILINE,
)


@dataclass(frozen=True)
class Places:
    """The project's folder here, the same on the target, and where the tests ran there."""

    folder: Path
    root: str
    cwd: str

    def of(self, case: Case) -> tuple[str | None, int | None]:
        """A path from the project's folder, and a line."""
        for path, line in _mentioned(case):
            name = os.path.relpath(os.path.join(self.cwd, path), self.root)
            is_ours = "site-packages" not in name and not name.startswith(os.pardir + os.sep)
            if is_ours and os.path.isfile(self.folder / name):
                return name, line or None
        return None, None


def _mentioned(case: Case) -> Iterator[tuple[str, int]]:
    """Where it failed says more than where it is defined."""
    for match in _PLACE.finditer(f"{case.text}\n{case.message}"):
        yield match[1] or match[3], int(match[2] or match[4])
    yield case.file, case.line
