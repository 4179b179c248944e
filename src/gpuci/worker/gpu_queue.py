"""Decides which job gets which GPUs next. It touches neither the clock nor the disk.

The longest job goes first. One that cannot start yet reserves GPUs, and later jobs may borrow those
only if they are known to end before it could have had them.
"""

from __future__ import annotations

import bisect
from itertools import islice
from math import inf
from typing import Iterator, NamedTuple, Protocol, Sequence

# Shares are fractions, whose sum is not exact.
_WHOLE = 1 + 1e-9


class Ask(NamedTuple):
    id: int
    gpus: int
    # It takes one part in this many of each GPU.
    slots: int = 1
    seconds: float = inf
    # If there are any, it will take no others.
    only: Sequence[str] = ()


class Locks(Protocol):
    """What other processes have a say in."""

    def take_turn(self, ask: Ask) -> bool: ...

    def take_gpu(self, ask: Ask, gpu: str) -> bool: ...

    def give_back(self, ask: Ask) -> None: ...


class _Started(NamedTuple):
    gpus: Sequence[str]
    share: float
    ends: float


def rank(ask: Ask, gpu_count: int) -> tuple[bool, float]:
    """Lower goes sooner. Mid-run, a job that needs the whole machine would idle most of it."""
    return not (1 < ask.gpus == gpu_count and ask.slots == 1), -ask.seconds


class GpuQueue:
    def __init__(self) -> None:
        self.gpus: list[str] = []
        # These are being examined, and will be back or gone in a moment.
        self.paused: set[str] = set()
        self.running: dict[int, _Started] = {}
        # The first job that found no room, at the last look.
        self.blocked: Ask | None = None
        self._waiting: list[tuple[bool, tuple[bool, float], Ask]] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, ask: Ask) -> None:
        bisect.insort(self._waiting, (True, rank(ask, len(self.gpus)), ask))

    def remove(self, ids: set[int]) -> None:
        self._waiting = [entry for entry in self._waiting if entry[-1].id not in ids]

    def starts(self, now: float, locks: Locks) -> Iterator[tuple[Ask, list[str]]]:
        """The jobs that can start now, with their locks taken."""
        # Each reserved GPU, and the time until which it can be lent.
        reserved: dict[str, float] = {}
        refused: set[tuple[str, int]] = set()

        def take(ask: Ask, gpu: str) -> bool:
            taken = locks.take_gpu(ask, gpu)
            refused.update([] if taken else [(gpu, ask.slots)])
            return taken

        self.blocked, load = None, self._load()
        for entry in list(self._waiting):
            if self.blocked and all(
                load[gpu] >= 1 or reserved.get(gpu, inf) <= now for gpu in self.gpus
            ):
                return
            ask = entry[-1]
            usable = [gpu for gpu in self.gpus if not ask.only or gpu in ask.only]
            usable.sort(key=load.__getitem__)
            free = [
                gpu
                for gpu in usable
                if load[gpu] + 1 / ask.slots <= _WHOLE
                and now + ask.seconds <= reserved.get(gpu, inf)
                and (gpu, ask.slots) not in refused
                and gpu not in self.paused
            ]
            if len(free) >= ask.gpus:
                if not locks.take_turn(ask):
                    continue
                taken = list(islice((gpu for gpu in free if take(ask, gpu)), ask.gpus))
                if len(taken) == ask.gpus:
                    self._waiting.remove(entry)
                    self.running[ask.id] = _Started(taken, 1 / ask.slots, now + ask.seconds)
                    yield ask, [gpu for gpu in self.gpus if gpu in taken]
                    load = self._load()
                    continue
                locks.give_back(ask)
            # Waiting for our own jobs is sure to end. Waiting for another process is not.
            in_reach = [
                gpu
                for gpu in usable
                if gpu not in reserved and (load[gpu] or (gpu, ask.slots) not in refused)
            ]
            if len(in_reach) >= ask.gpus:
                wanted = in_reach[: ask.gpus]
                reserved.update(dict.fromkeys(wanted, self._free_no_sooner(wanted, ask, now)))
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
        """A job that shares may get its slot as soon as any other ends, so it lends nothing."""
        ends = [job.ends for job in self.running.values() if set(gpus).intersection(job.gpus)]
        return max([now, *(end for end in ends if end < inf)]) if ask.slots == 1 else now

    def _keep_in_front(self, entry: tuple[bool, tuple[bool, float], Ask]) -> None:
        """Else longer jobs that arrive later would take the GPUs that it has waited for."""
        if all(ordinary for ordinary, _, _ in self._waiting[:1]):
            self._waiting.remove(entry)
            self._waiting.insert(0, (False, *entry[1:]))
