"""Gives a copy of the working tree repositories of its own, so that git there cannot harm ours.

Builds ask git for their version, and update their submodules. Each new .git starts with the same
refs, index and settings as the real one, and reads its objects in place.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gpuci.project.git import ask, resolve
from gpuci.project.git_objects import git_path
from gpuci.worker.wire import Message

_COPIED = ("index", "shallow", "info/exclude", "info/attributes", "info/sparse-checkout")
# git takes no work tree from an included file. The rest keep it from starting a daemon.
_CONFIG = """\
[include]
path = "{real}"
[core]
repositoryFormatVersion = 1
bare = false
fsmonitor = false
[gc]
auto = 0
[maintenance]
auto = false
"""


def repositories(folder: Path, files: Iterable[str], root: str) -> Iterator[Message]:
    """Entries for the worker to place, for the copy of `files` at `root` and for its submodules."""
    for name in sorted({parent for each in files for parent in Path(each).parents}):
        top = folder / name
        if (
            ".." not in name.parts
            and (top / ".git").exists()
            and ask(top, "rev-parse", "--git-dir")
        ):
            for path, content in _git_folder(top):
                yield {"path": f"{root}/{name}/.git/{path}", **content}


def _git_folder(top: Path) -> Iterator[tuple[str, Message]]:
    branch = ask(top, "symbolic-ref", "HEAD")
    config = _CONFIG.format(real=re.sub(r'["\\]', r"\\\g<0>", str(git_path(top, "config"))))
    if ask(top, "rev-parse", "--show-object-format") == "sha256":
        config += "[extensions]\nobjectFormat = sha256"
    texts = {
        "HEAD": f"ref: {branch}" if branch else resolve(top),
        "config": config,
        "objects/info/alternates": git_path(top, "objects").resolve(),
        "packed-refs": ask(top, "for-each-ref", "--format=%(objectname) %(refname)"),
        # git needs a refs folder, and ignores a file there whose name starts with a dot.
        "refs/.empty": "",
    }
    yield from ((name, {"text": f"{text}\n" if text else ""}) for name, text in texts.items())
    split_index = map(os.path.basename, git_path(top, "index").parent.glob("sharedindex.*"))
    for name in (*_COPIED, *split_index):
        if (path := git_path(top, name)).is_file():
            yield name, {"copy": str(path)}
