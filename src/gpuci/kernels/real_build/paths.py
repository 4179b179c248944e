"""Maps the paths that a build recorded, perhaps on another machine, to this checkout."""

import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePath

_ENOUGH_FILES = 1000
# What is installed here is installed on a target too, and is not sent to it.
_INSTALLED = re.compile(r"/(usr|opt|nix|gnu)(/|$)|.*/(site|dist)-packages/")


@dataclass(frozen=True)
class Paths:
    folder: Path
    # Where the project's folder was when the build ran.
    recorded: str

    def here(self, path: str) -> str:
        """Where a recorded, absolute path is now."""
        path = os.path.normpath(path)
        moved = os.path.normpath(self.folder / os.path.relpath(path, self.recorded))
        if PurePath(path).is_relative_to(self.recorded):
            return moved
        # The project may be one folder of a repository that has moved as a whole.
        is_near = os.path.commonpath([path, self.recorded]) != os.sep
        return moved if is_near and os.path.exists(moved) else path

    def portable(self, path: str) -> str:
        """Relative to the project if it can be, since only such paths go to targets and bases."""
        path = self.here(path)
        shared = PurePath(os.path.commonpath([path, self.folder]))
        is_near = len(shared.parts) > 2 and "-packages/" not in path
        is_sent = is_near or (os.path.exists(path) and not _INSTALLED.match(path))
        return os.path.relpath(path, self.folder) if is_sent or shared == self.folder else path

    def within_text(self, text: str) -> str:
        """For a macro such as DATA="/ci/project/data"."""
        pattern = rf"(?<![\w./-]){re.escape(self.recorded)}(?![\w.-])"
        return re.sub(pattern, lambda _: str(self.folder), text)


def locate(folder: Path, files: Collection[str]) -> Paths:
    """The recorded folder is the one that, made this one, finds the most of these files."""
    inside = os.path.join(folder, "")
    if any(file.startswith(inside) for file in files):
        return Paths(folder, str(folder))
    votes = Counter[str]()
    gpu_code_first = sorted(files, key=lambda each: not each.endswith((".cu", ".hip")))
    for file in gpu_code_first[:_ENOUGH_FILES]:
        for parent in reversed(PurePath(file).parents):
            if os.path.isfile(folder / PurePath(file).relative_to(parent)):
                votes[str(parent)] += 1
                break
    best = min(votes, key=lambda each: (-votes[each], len(each)), default=str(folder))
    return Paths(folder, best)
