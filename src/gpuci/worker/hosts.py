"""Where a step's commands run: in its container, or else on the target itself."""

from __future__ import annotations

import glob
import os
import re
import shutil
from typing import Dict, Literal, Sequence

from .protocol import Step

Env = Dict[str, str]
# Where a command's output and its errors go.
Streams = Literal["joined", "apart", "terminal"]


class Stop(Exception):
    """The step ends early."""

    def __init__(self, outcome: str, reason: str = "") -> None:
        self.outcome, self.reason = outcome, reason


class ExecutionHost:
    """The target itself. A Container overrides every method."""

    def __init__(self, step: Step) -> None:
        self._step = step

    def open(self) -> Env:
        """Returns the variables that must have other values on this host."""
        return {}

    def find(self, patterns: Sequence[str], env: Env) -> str:
        """The first program that a name or glob matches. Of a glob's matches, the newest."""
        return find_program(patterns, env.get("PATH"))

    def enter(
        self, command: list[str], env: Env, streams: Streams = "joined"
    ) -> tuple[list[str], Env]:
        """The command and variables that, started on the target, run `command` on this host."""
        env = {**os.environ, **env, **self._step.secrets}
        folder, name = os.path.split(self._step.on_path or "")
        if name and shutil.which(name, path=env.get("PATH")) != self._step.on_path:
            env["PATH"] = folder + os.pathsep + env.get("PATH", os.defpath)
        return command, env

    def folders(self) -> list[str]:
        """The target's folders that this host can see."""
        return ["/"]

    def save_as(self, image: str) -> None:
        """Saves the changes that the commands have made, for later steps."""

    def close(self) -> None:
        pass


def find_program(patterns: Sequence[str], path: str | None = None) -> str:
    for pattern in patterns:
        pattern = os.path.expandvars(os.path.expanduser(pattern))
        matches = [pattern, *newest_first(glob.glob(pattern))]
        for name in matches if os.sep in pattern else [pattern]:
            if program := shutil.which(name, path=path):
                return os.path.abspath(program)
    raise Stop("not_found")


def newest_first(paths: list[str]) -> list[str]:
    return sorted(paths, key=lambda path: [*map(int, re.findall(r"\d+", path))], reverse=True)
