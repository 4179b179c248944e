"""Gives requests their GPUs: the queue decides, and locks keep other processes out."""

from __future__ import annotations

import contextlib
import time
from math import inf
from typing import Callable, Iterator

from .gpu_queue import Ask, GpuQueue
from .locks import Lock, release_all, take_all, take_slot
from .protocol import GpuNeed, Request
from .wire import Message

_HELD = "another gpuci run holds it"


class Grant:
    """What a step holds while it runs."""

    def __init__(self, request: Request) -> None:
        self.gpus: list[Message] = []
        self.gpu_locks: list[Lock] = []
        self.other_locks = [Lock(name, shared) for name, shared in request.locks.items()]

    def release(self) -> None:
        release_all(self.gpu_locks)
        release_all(self.other_locks)

    def hand_over(self) -> None:
        for lock in (*self.gpu_locks, *self.other_locks):
            lock.close()


class Placement:
    def __init__(self, send_event: Callable[..., None], give_up: Callable[..., None]) -> None:
        """Both callbacks take a request, and the fields of an event or a result."""
        self._send_event, self._give_up = send_event, give_up
        self._queue = GpuQueue()
        self._gpus: dict[str, Message] = {}
        self._requests: dict[int, Request] = {}
        self._grants: dict[int, Grant] = {}
        self._to_examine: dict[int, list[str]] = {}
        self._lacks_locks: set[int] = set()
        self._stalled_since = inf

    def __len__(self) -> int:
        return len(self._requests)

    def update(self, gpus: list[Message], examined: int | None) -> None:
        """`examined` is the failed step whose GPUs the client has now looked at."""
        self._gpus = {gpu["id"]: gpu for gpu in gpus}
        self._queue.gpus = [gpu["id"] for gpu in gpus if gpu["state"] == "ready"]
        if examined is not None:
            self._to_examine.pop(examined, None)
        self._give_up_on(self._lacks_gpus, "gpu_lost", self._reasons("lost"))

    def add(self, request: Request) -> None:
        if self._lacks_gpus(request):
            self._give_up(request, outcome="gpu_lost", reason=self._reasons("lost"))
            return
        need = _need(request)
        self._requests[request.id] = request
        seconds = inf if need.seconds is None else need.seconds
        self._queue.add(Ask(request.id, need.count, need.slots, seconds, need.only))

    def ended(self, request: Request, failed: bool) -> None:
        """After a failure, the next job must not start on a GPU that has just died."""
        started = self._queue.running.pop(request.id, None)
        if started and failed and _need(request).examine:
            self._to_examine[request.id] = list(started.gpus)

    def starts(self) -> Iterator[tuple[Request, Grant]]:
        queue, now = self._queue, time.monotonic()
        queue.paused = {gpu for gpus in self._to_examine.values() for gpu in gpus}
        self._lacks_locks.clear()
        try:
            for ask, gpus in queue.starts(now, self):
                self._stalled_since = inf
                grant = self._grants.pop(ask.id)
                grant.gpus = [self._gpus[gpu] for gpu in gpus]
                yield self._requests.pop(ask.id), grant
        except OSError as error:
            while self._grants:
                with contextlib.suppress(OSError):
                    self._grants.popitem()[1].release()
            self.give_up_on_all("not_started", str(error))
            return
        if queue.blocked and not queue.running and not queue.paused:
            self._wait_for_others(self._requests[queue.blocked.id], now)

    def give_up_on_all(self, outcome: str, reason: str = "") -> None:
        self._give_up_on(lambda _: True, outcome, reason)

    def take_locks(self, ask: Ask) -> bool:
        grant = Grant(self._requests[ask.id])
        if take_all(grant.other_locks):
            self._grants[ask.id] = grant
            return True
        self._lacks_locks.add(ask.id)
        return False

    def take_gpu(self, ask: Ask, gpu: str) -> bool:
        locks = take_slot(gpu, ask.slots)
        self._grants[ask.id].gpu_locks += locks
        return bool(locks)

    def release(self, ask: Ask) -> None:
        self._grants.pop(ask.id).release()

    def _wait_for_others(self, first: Request, now: float) -> None:
        reason = self._reasons("full") or _HELD
        # All requests share one clock, or each would wait for the whole limit in turn.
        if self._stalled_since == inf:
            self._stalled_since = now
            self._send_event(first, event="waiting", reason=reason)
        waited = now - self._stalled_since

        def has_waited_enough(request: Request) -> bool:
            return waited >= _need(request).wait and request.id not in self._lacks_locks

        self._give_up_on(has_waited_enough, "gpu_busy", reason, waited)

    def _lacks_gpus(self, request: Request) -> bool:
        need = _need(request)
        left = [name for name in need.only or self._gpus if self._gpus[name]["state"] != "lost"]
        return len(left) < need.count

    def _reasons(self, state: str) -> str:
        return "; ".join(gpu["why"] for gpu in self._gpus.values() if gpu["state"] == state)

    def _give_up_on(
        self, condition: Callable[[Request], bool], outcome: str, reason: str, seconds: float = 0
    ) -> None:
        ids = {number for number, request in self._requests.items() if condition(request)}
        if ids:
            self._queue.remove(ids)
        for number in sorted(ids):
            request = self._requests.pop(number)
            self._give_up(request, outcome=outcome, reason=reason, seconds=seconds)


def _need(request: Request) -> GpuNeed:
    assert request.gpus
    return request.gpus


def mask_of(gpus: list[Message]) -> dict[str, str]:
    """The variables that show a program these GPUs alone."""
    names = gpus[0]["mask"] if gpus else ()
    # A value that every GPU has, such as that of CUDA_DEVICE_ORDER, is given once.
    return {name: ",".join(dict.fromkeys(gpu["mask"][name] for gpu in gpus)) for name in names}
