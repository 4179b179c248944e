"""Decides which job gets which GPUs next. It touches neither the clock nor the disk.

The longest job goes first. A job that cannot start yet reserves GPUs. A later job may borrow a
reserved GPU only if it is known to end before the waiting job could start.
"""

from __future__ import annotations

import bisect
from math import inf
from typing import Iterator, NamedTuple, Protocol, Sequence

# Shares are fractions, whose sum is not exact.
_WHOLE = 1 + 1e-9


class Ask(NamedTuple):
    id: int
    gpus: int
    # How many such jobs can share a GPU.
    slots: int = 1
    seconds: float = inf
    # The only GPUs that the job accepts. If empty, it accepts any.
    only: Sequence[str] = ()


class Locks(Protocol):
    """The locks that other processes compete for."""

    def take_locks(self, ask: Ask) -> bool: ...

    def take_gpu(self, ask: Ask, gpu: str) -> bool: ...

    def release(self, ask: Ask) -> None: ...


class _Started(NamedTuple):
    gpus: Sequence[str]
    share: float
    ends: float


class _Entry(NamedTuple):
    """Entries sort in the order of the queue."""

    is_ordinary: bool
    rank: tuple[bool, float]
    ask: Ask


def rank(ask: Ask, gpu_count: int) -> tuple[bool, float]:
    """Lower goes sooner. Mid-run, a job that needs the whole machine would idle most of it."""
    return not (1 < ask.gpus == gpu_count and ask.slots == 1), -ask.seconds


class _Pass:
    """What one pass along the queue has found out."""

    def __init__(self, now: float, load: dict[str, float], locks: Locks) -> None:
        self._now, self.load, self._locks = now, load, locks
        # Each reserved GPU, and the time until which it can be lent.
        self.reserved: dict[str, float] = {}
        # Each GPU that another process holds, with the number of slots that was asked for.
        self._refused: set[tuple[str, int]] = set()

    def has_nothing_left(self) -> bool:
        return all(
            load >= 1 or self.reserved.get(gpu, inf) <= self._now for gpu, load in self.load.items()
        )

    def free_for(self, ask: Ask) -> list[str]:
        return [
            gpu
            for gpu in self._usable(ask)
            if self.load[gpu] + 1 / ask.slots <= _WHOLE
            and self._now + ask.seconds <= self.reserved.get(gpu, inf)
            and (gpu, ask.slots) not in self._refused
        ]

    def take(self, ask: Ask, free: list[str]) -> list[str]:
        """Takes all the GPUs that the job needs, or none."""
        taken = []
        for gpu in free:
            if self._locks.take_gpu(ask, gpu):
                taken.append(gpu)
            else:
                self._refused.add((gpu, ask.slots))
            if len(taken) == ask.gpus:
                return taken
        self._locks.release(ask)
        return []

    def worth_waiting_for(self, ask: Ask) -> list[str]:
        """Waiting for our own jobs is sure to end. Waiting for another process is not."""
        in_reach = [
            gpu
            for gpu in self._usable(ask)
            if gpu not in self.reserved
            and (self.load[gpu] or (gpu, ask.slots) not in self._refused)
        ]
        return in_reach[: ask.gpus] if len(in_reach) >= ask.gpus else []

    def _usable(self, ask: Ask) -> list[str]:
        usable = (gpu for gpu in self.load if not ask.only or gpu in ask.only)
        return sorted(usable, key=self.load.__getitem__)


class GpuQueue:
    def __init__(self) -> None:
        self.gpus: list[str] = []
        # GPUs that the client is examining after a failure.
        self.paused: set[str] = set()
        self.running: dict[int, _Started] = {}
        # The first job that found no room, in the last pass.
        self.blocked: Ask | None = None
        self._waiting: list[_Entry] = []

    def add(self, ask: Ask) -> None:
        bisect.insort(self._waiting, _Entry(True, rank(ask, len(self.gpus)), ask))

    def remove(self, ids: set[int]) -> None:
        self._waiting = [entry for entry in self._waiting if entry.ask.id not in ids]

    def starts(self, now: float, locks: Locks) -> Iterator[tuple[Ask, list[str]]]:
        """The jobs that can start now, with their locks taken."""
        this_pass, self.blocked = _Pass(now, self._load(), locks), None
        for entry in list(self._waiting):
            if self.blocked and this_pass.has_nothing_left():
                return
            ask = entry.ask
            free = [gpu for gpu in this_pass.free_for(ask) if gpu not in self.paused]
            if len(free) >= ask.gpus:
                if not locks.take_locks(ask):
                    continue
                if taken := this_pass.take(ask, free):
                    self._waiting.remove(entry)
                    self.running[ask.id] = _Started(taken, 1 / ask.slots, now + ask.seconds)
                    yield ask, [gpu for gpu in self.gpus if gpu in taken]
                    this_pass.load = self._load()
                    continue
            if wanted := this_pass.worth_waiting_for(ask):
                until = self._free_no_sooner(wanted, ask, now)
                this_pass.reserved.update(dict.fromkeys(wanted, until))
                if not self.blocked and ask.gpus > 1:
                    self._keep_in_front(entry)
            self.blocked = self.blocked or ask

    def _load(self) -> dict[str, float]:
        load = dict.fromkeys(self.gpus, 0.0)
        for job in self.running.values():
            for gpu in load.keys() & job.gpus:
                load[gpu] += job.share
        return load

    def _free_no_sooner(self, gpus: list[str], ask: Ask, now: float) -> float:
        """A job that shares GPUs may get its slot when any other job ends, so it lends nothing."""
        ends = [job.ends for job in self.running.values() if set(gpus).intersection(job.gpus)]
        return max([now, *(end for end in ends if end < inf)]) if ask.slots == 1 else now

    def _keep_in_front(self, entry: _Entry) -> None:
        """Keeps longer jobs that arrive later from taking the GPUs that this job has waited for."""
        if self._waiting[0].is_ordinary:
            self._waiting.remove(entry)
            self._waiting.insert(0, entry._replace(is_ordinary=False))
