"""Commands that put the machine back as it was: they remove containers, and undo tuning.

The worker runs them when the run ends. They are kept in the cache, so if the whole worker is
killed, the user's next run on this host runs them.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import subprocess
from pathlib import Path

from .store import cache_folder, draft_beside

_COMMAND_SECONDS = 60
# A command that fails is left for later runs, up to this many tries in all.
_TRIES = 3
_owner = ""


def begin_run(folder: Path) -> None:
    """Each record names its run's folder. If that folder is not locked, the record is an orphan."""
    global _owner
    _owner = str(folder)


def claim(name: str) -> bool:
    """Makes an empty record, unless a run that is still going has one of this name."""
    run_due(own=False, only=name)
    with contextlib.suppress(FileExistsError):
        record(name, [], replace=False)
        return True
    return False


def record(name: str, commands: list[list[str]], replace: bool = True, tries: int = _TRIES) -> None:
    with draft_beside(_folder() / name) as draft:
        draft.write_text(json.dumps({"owner": _owner, "commands": commands, "tries": tries}))
        (os.replace if replace else os.link)(draft, _folder() / name)


def forget(name: str) -> None:
    with contextlib.suppress(OSError):
        (_folder() / name).unlink()


def run_commands(commands: list[list[str]]) -> list[str]:
    failures = []
    for command in commands:
        try:
            done = subprocess.run(
                command,
                cwd="/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_COMMAND_SECONDS,
            )
            if not done.returncode:
                continue
            cause = (done.stderr or done.stdout).decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = str(error)
        failures.append(f"`{' '.join(command)}` failed ({' '.join(cause.split())[-300:]})")
    return failures


def run_due(own: bool, only: str | None = None) -> list[str]:
    """Runs the orphans' records, and this run's too if `own`. Returns what could not be undone."""
    due = []
    for path in [_folder() / only] if only else _folder().glob("[!.]*"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            entry = json.loads(path.read_text())
            if own if entry["owner"] == _owner else not _is_running(entry["owner"]):
                due.append((path.stat().st_mtime_ns, path, entry["commands"], entry["tries"]))
    failures = []
    # The newest first, since a container must go before its image.
    for _, path, commands, tries in sorted(due, reverse=True):
        failed = run_commands(commands)
        failures += failed
        if failed and tries > 1:
            with contextlib.suppress(OSError):
                record(path.name, commands, tries=tries - 1)
        else:
            forget(path.name)
    return failures


def _is_running(folder: str) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return False
    except OSError:
        return True
    finally:
        os.close(descriptor)


def _folder() -> Path:
    # Hosts may share a home folder.
    return cache_folder() / f"undo-{os.uname().nodename}"
