"""Ends whole process trees, including those that left their session."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import time
from collections import defaultdict
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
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
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            # The command's name comes first, in parentheses, and can hold anything.
            fields = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[1])].append(int(name))
    found = list(children[os.getpid()])
    for pid in found:
        found += children[pid]
    return found
