"""Ends whole process trees, including those that left their session."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import hashlib
import os
import resource
import signal
import time
from collections import defaultdict
from pathlib import Path
from typing import Iterator

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_RLIMIT_LOCKS = 10
_TERM_SECONDS = 1.0
# A process stuck in a driver call survives even KILL, and waiting for it would hang the run.
_KILL_SECONDS = 10.0


def usable_cores(quota_file: str = "/sys/fs/cgroup/cpu.max") -> int:
    """A container sees all of its host's cores, and only its quota tells how many it may use."""
    cores = len(os.sched_getaffinity(0))
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, Path(quota_file).read_text().split())
        return min(cores, -(-quota // period))
    return cores


def adopt_orphans() -> None:
    """Makes this process the parent of its orphaned descendants, so that none can slip away."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def signal_when_orphaned(number: int, parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(number), 0, 0, 0)
    if os.getppid() != parent:
        os.kill(os.getpid(), number)


def kill_on_close(pipe: int, group: int) -> None:
    """Makes the kernel kill `group`, which reads this pipe, when the pipe's writer is gone."""
    with contextlib.suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def mark_as_part_of(run: Path) -> None:
    """The mark is a limit that Linux ignores. Unlike a variable, all descendants keep it."""
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(_RLIMIT_LOCKS, (_mark(run), resource.RLIM_INFINITY))


def processes_of(run: Path) -> list[int]:
    found = []
    for pid, _ in _living():
        with contextlib.suppress(OSError):
            if resource.prlimit(pid, _RLIMIT_LOCKS)[0] == _mark(run):
                found.append(pid)
    return found


def kill_all_of(run: Path) -> bool:
    """Kills an ended run's processes by their mark, since they have no common ancestor left."""
    gives_up = time.monotonic() + _KILL_SECONDS
    while (left := processes_of(run)) and time.monotonic() < gives_up:
        for pid in left:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)
    return not left


def descendants_names() -> list[str]:
    names = set()
    for pid in _descendants() if _has_live_children() else ():
        with contextlib.suppress(OSError):
            names.add(Path(f"/proc/{pid}/comm").read_text(errors="replace").strip())
    return sorted(names)


def end_descendants() -> None:
    started = time.monotonic()
    asked: set[int] = set()
    while _has_live_children():
        waited = time.monotonic() - started
        if waited > _TERM_SECONDS + _KILL_SECONDS:
            return
        for pid in _descendants():
            with contextlib.suppress(OSError):
                if waited > _TERM_SECONDS:
                    os.kill(pid, signal.SIGKILL)
                elif pid not in asked:
                    os.kill(pid, signal.SIGTERM)
            asked.add(pid)
        time.sleep(0.01)


def _has_live_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _descendants() -> list[int]:
    children: dict[int, list[int]] = defaultdict(list)
    for pid, parent in _living():
        children[parent].append(pid)
    found = list(children[os.getpid()])
    for pid in found:
        found += children[pid]
    return found


def _living() -> Iterator[tuple[int, int]]:
    """Each process, and its parent."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            # The command's name comes first, in parentheses, and can hold anything.
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            state, parent, threads = fields[0], int(fields[1]), int(fields[17])
            if state != b"Z" or threads > 1:
                yield int(folder.name), parent


def _mark(run: Path) -> int:
    return 1 << 60 | int(hashlib.sha256(os.fsencode(run)).hexdigest()[:15], 16)
