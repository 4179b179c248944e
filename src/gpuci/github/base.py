"""Works out the commit that the input `base` means, and fetches it if the checkout lacks it."""

import base64
import re
from pathlib import Path

from gpuci.github.context import Context
from gpuci.project import git, git_objects

# For a ref that needs history, such as main~3.
_DEEPER = "--deepen=200"


def find_base(wanted: str, context: Context, folder: Path, token: str) -> str:
    """Empty if the event has no base. A ref that cannot be fetched is returned as it is."""
    origin = _Origin(context.repository_url, token)
    ref = _of_event(context, folder) if wanted.lower() == "auto" else wanted
    if not ref or ref.startswith("-"):
        return ref
    name, steps = re.split(r"(?=[~^]|\.\.\.|$)", ref, maxsplit=1)
    start = git.resolve(folder) if name == "HEAD" else origin.get(folder, name)
    if not start:
        return ref
    if steps and git_objects.is_shallow(folder):
        origin.fetch(folder, _DEEPER, start, git.resolve(folder) or start)
    commit = git.resolve(folder, start + steps.removesuffix("...")) or ref
    if steps.endswith("..."):
        # If no merge base is found, use the branch's tip.
        commit = git_objects.merge_base(folder, commit) or commit
    origin.get_submodules(Path(git.top_level(folder) or folder), commit)
    return commit


def _of_event(context: Context, folder: Path) -> str:
    """GitHub checks out a merge commit. Its first parent can be newer than the event's base."""
    parents = git_objects.parents(folder)
    if not context.pull_request:
        return context.base
    is_merge = len(parents) == 2 and parents[1] == context.commit
    return parents[0] if is_merge else context.base and f"{context.base}..."


class _Origin:
    def __init__(self, repository_url: str, token: str) -> None:
        server = repository_url.rsplit("/", 2)[0]
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        # The environment keeps the token off command lines and out of files.
        self._login = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{server}/.extraheader",
            "GIT_CONFIG_VALUE_0": f"Authorization: basic {login}",
        }

    def get(self, folder: Path, name: str) -> str | None:
        """A branch is fetched even if it is here, since a runner's own copy can be old."""
        known = git.resolve(folder, name)
        if known and known.startswith(name):
            return known
        depth = ["--depth=1"] if git_objects.is_shallow(folder) else []
        is_fetched = self.fetch(folder, *depth, name.removeprefix("origin/"))
        return git.resolve(folder, "FETCH_HEAD") if is_fetched else known

    def get_submodules(self, top: Path, commit: str) -> None:
        for path, pinned in git_objects.submodules(top, commit).items():
            if (top / path / ".git").exists() and self.get(top / path, pinned):
                self.get_submodules(top / path, pinned)

    def fetch(self, folder: Path, *arguments: str) -> bool:
        """Tries without the token first, since the checkout may have configured its own header."""
        command = ("fetch", "--no-tags", "--no-recurse-submodules", "origin", *arguments)
        for login in ({}, self._login):
            env = {"GIT_TERMINAL_PROMPT": "0", **login}
            if git.run(folder, *command, timeout=git.SLOW_SECONDS, env=env).returncode == 0:
                return True
        return False
