"""Watches what each side opens, to tell whether it ran its own code, and why the base failed."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gpuci.compare import footprints
from gpuci.compare.footprints import Evidence, Footprint, Head
from gpuci.jobs.verdict import JobEnded
from gpuci.machine.client import Listener
from gpuci.machine.machine import Machine, side_folders
from gpuci.project import git_objects
from gpuci.project.revision import Revision
from gpuci.results.model import Status
from gpuci.worker.footprint import is_code
from gpuci.worker.protocol import WatchSpec

OWN_PLACE = (
    "Have `setup` install the project into $GPUCI_PREFIX, or into a virtual environment in the "
    "checkout, and name the project's files by relative paths"
)
_NO_HEADER = re.compile(r"fatal error: '?(?:\.\./)*([^\s':]+)(?:: No such file|' file not found)")
_NO_LIBRARY = re.compile(r"(?:cannot find|unable to find library) -l([\w.+-]+)")


class Witness:
    def __init__(self, base: Revision, head: Machine, root: str) -> None:
        """`root` is the base's folder on the head's machine."""
        self._base, self._root, self._is_here = base, root, head.transport.shares_files
        self._folder = os.path.relpath(base.head.folder, base.top)
        self._head = Head({head.root: self._folder, str(base.top): "."}, base.difference)
        heads = [*self._head.folders, *side_folders(head.folder, "head")]
        bases = [f"{head.folder}/base", *side_folders(head.folder, "base")]
        sources = base.difference.changed_sources
        self.on_base = WatchSpec(
            own=[head.folder, str(base.own_top)],
            others=heads,
            names=sorted(set(map(os.path.basename, (*base.difference.edited, *sources)))),
            since=base.committed if sources else None,
        )
        self.on_head = WatchSpec(own=[head.folder], others=bases)

    def examine(self, base: Listener, is_timed: bool) -> Evidence:
        seen = footprint_of(base)
        sought = (os.path.join(self._folder, os.path.relpath(p, self._root)) for p in seen.missing)
        evidence = footprints.weigh(seen, self._head, is_timed)
        evidence.withheld = self._withheld(map(os.path.normpath, sought))
        return evidence

    def all_withheld(self) -> list[str]:
        """What the head has on this machine, and the base's copy lacks."""
        ignored = self._base.difference.ignored
        return self._withheld(ignored) if self._is_here else self._base.left_out

    def withheld_code(self, head: Footprint) -> list[str]:
        """Without it, a base may take a slower path or skip a benchmark, and still pass."""
        read = self._withheld(filter(None, map(self._head.name_of, head.read)))
        return [name for name in read if is_code(self._base.top / name)]

    def withheld_from_build(self, files: Iterable[str], output: str) -> list[str]:
        """Of the files that it is known to read, and those that its compiler did not find."""
        patterns = [f"*{name}" for name in _NO_HEADER.findall(output)]
        patterns += [f"*lib{name}.*" for name in _NO_LIBRARY.findall(output)]
        unfound = git_objects.ignored_like(self._base.top, patterns) if patterns else []
        return [*sorted(set(files).intersection(self._base.left_out)), *self._withheld(unfound)]

    def _withheld(self, names: Iterable[str]) -> list[str]:
        copy = Path(self._base.top_from(self._root))
        return self._base.difference.withheld(names, copy) if self._is_here else []


def footprint_of(listener: Listener) -> Footprint:
    """One that is absent or cut off is not whole."""
    try:
        return Footprint.model_validate(json.loads(listener.footprint))
    except ValueError:
        return Footprint()


def refuse_heads_code(evidence: Evidence) -> None:
    if read := evidence.heads_code:
        message = f"the base read {_first_of(read)}, so both sides may run the same code"
        raise JobEnded(Status.ERROR, f"{message}. {OWN_PLACE}")


def refuse_prebuilt(evidence: Evidence) -> None:
    if evidence.prebuilt and not evidence.has_compiled:
        raise JobEnded(
            Status.ERROR,
            f"the base compiled none of the changed sources, and ran {_first_of(evidence.prebuilt)}"
            f", which was built from the project. Both sides may run the same code. {OWN_PLACE}",
        )


def lacking(withheld: Sequence[str]) -> str:
    """How a copy of the project differs from the checkout, and the fix."""
    what = f"{_first_of(withheld)}, which git ignores" if withheld else "all that git does not hold"
    return (
        f"lacks {what}. Make that a part of the build, as in `setup`. If it is data, list it in "
        "`include`, or give its absolute path in `env`"
    )


def refuse_to_blame_base(failure: Exception, withheld: Sequence[str]) -> None:
    if withheld:
        message = f"the base could not run ({failure}), and its copy {lacking(withheld)}"
        raise JobEnded(Status.ERROR, message)


def _first_of(names: Sequence[str]) -> str:
    first, *more = dict.fromkeys(names)
    return f"{first} (and {len(more):,} more)" if more else first
