"""Finishes the clean-up of runs whose processes were all killed at once."""

from __future__ import annotations

from . import locks, scratch, undo
from .processes import kill_all_of, processes_of
from .wire import Message


def sweep(removes: bool) -> list[Message]:
    found = []
    for folder in scratch.abandoned():
        processes = len(processes_of(folder))
        is_removed = removes and kill_all_of(folder) and scratch.remove(folder)
        found.append({"folder": str(folder), "processes": processes, "is_removed": is_removed})
    if removes and found:
        undo.run_due(own=False)
        locks.remove_unheld()
    return found
