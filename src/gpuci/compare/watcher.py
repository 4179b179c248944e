"""Watches what each side opens, to tell whether it ran its own code, and why the base failed."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from gpuci.compare import footprints
from gpuci.compare.footprints import Evidence, Footprint, Head
from gpuci.machine.checkout import Checkout, own_folders
from gpuci.machine.machine import Machine
from gpuci.project import git_objects
from gpuci.project.revision import Revision
from gpuci.worker.footprint import is_code
from gpuci.worker.protocol import WatchSpec

_NO_HEADER = re.compile(r"fatal error: '?(?:\.\./)*([^\s':]+)(?:: No such file|' file not found)")
_NO_LIBRARY = re.compile(r"(?:cannot find|unable to find library) -l([\w.+-]+)")


class Watcher:
    def __init__(self, base: Revision, machine: Machine, checkout: Checkout) -> None:
        """`checkout` is the base's, on that machine."""
        head = machine.head
        self._base, self._root, self._is_here = base, checkout.root, machine.transport.shares_files
        self._folder = os.path.relpath(base.head.folder, base.top)
        self._head = Head({head.root: self._folder, str(base.top): "."}, base.difference)
        heads = [*self._head.folders, *own_folders(head.stem)]
        bases = [checkout.stem, *own_folders(checkout.stem)]
        sources = base.difference.changed_sources
        self.on_base = WatchSpec(
            own=[machine.folder, str(base.own_top)],
            others=heads,
            names=sorted(set(map(os.path.basename, (*base.difference.edited, *sources)))),
            since=base.committed if sources else None,
        )
        self.on_head = WatchSpec(own=[machine.folder], others=bases)

    def examine(self, footprint: bytes, is_timed: bool) -> Evidence:
        seen = read_footprint(footprint)
        sought = (os.path.join(self._folder, os.path.relpath(p, self._root)) for p in seen.missing)
        evidence = footprints.weigh(seen, self._head, is_timed)
        evidence.withheld = self._withheld(map(os.path.normpath, sought))
        return evidence

    def all_withheld(self) -> list[str]:
        """What the head has on this machine, and the base's copy lacks."""
        ignored = self._base.difference.ignored
        return self._withheld(ignored) if self._is_here else self._base.left_out

    def withheld_code(self, head: Footprint) -> list[str]:
        """Code that the head read and the base lacks. The base may pass without it, but slower."""
        read = self._withheld(filter(None, map(self._head.name_of, head.read)))
        return [name for name in read if is_code(self._base.top / name)]

    def withheld_from_build(self, files: Iterable[str], output: str) -> list[str]:
        """What the base's copy lacks, of the build's known inputs and the compiler's complaints."""
        patterns = [f"*{name}" for name in _NO_HEADER.findall(output)]
        patterns += [f"*lib{name}.*" for name in _NO_LIBRARY.findall(output)]
        unfound = git_objects.ignored_like(self._base.top, patterns) if patterns else []
        return [*sorted(set(files).intersection(self._base.left_out)), *self._withheld(unfound)]

    def _withheld(self, names: Iterable[str]) -> list[str]:
        copy = Path(self._base.top_from(self._root))
        return self._base.difference.withheld(names, copy) if self._is_here else []


def read_footprint(content: bytes) -> Footprint:
    """A footprint that is absent or cut off is not whole."""
    try:
        return Footprint.model_validate(json.loads(content))
    except ValueError:
        return Footprint()
