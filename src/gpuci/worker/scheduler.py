"""Starts each `run` request once its turn comes, or answers it from the cache.

Requests wait here and not at the client, so that a whole job can be sent at once and a slow link
leaves no core idle.
"""

from __future__ import annotations

import json
import os
import time
from collections import Counter

from .cache import BuildCache, Ticket
from .silence import client_not_timed
from .step import Step
from .wire import LineReader, Message, encode, write_all

_KEPT_EVENT_BYTES = 4 << 20


class _Running:
    def __init__(self, request: Message, pid: int, ticket: Ticket | None) -> None:
        """With no ticket, what it does is not cached."""
        self.request, self.pid, self.ticket = request, pid, ticket
        self.events: list[Message] = []
        self.event_bytes = 0


class Scheduler:
    def __init__(self, replies: int, cache: BuildCache, cores: int) -> None:
        self._replies, self._cache, self._cores = replies, cache, cores
        self._queue: list[Message] = []
        self.running: dict[LineReader, _Running] = {}
        self._unfinished: set[int] = set()
        self.failed: set[int] = set()
        self._gpu_wait_ran_out = False

    def add(self, request: Message) -> None:
        self._queue.append(request)
        self._unfinished.add(request["id"])

    def start_steps(self) -> None:
        busy = Counter(each.request["pool"] for each in self.running.values())
        waiting = []
        for request in self._queue:
            if self._unfinished.intersection(request["after"]):
                waiting.append(request)
            elif self.failed.intersection(request["after"]):
                self._finish(request, {"outcome": "skipped"})
            elif busy[request["pool"]] >= (request["pool_size"] or self._cores):
                waiting.append(request)
            else:
                busy[request["pool"]] += self._start(request)
        self._queue = waiting

    def relay(self, reader: LineReader) -> None:
        step, lines = self.running[reader], reader.read()
        for line in lines or ():
            message = json.loads(line)
            if "result" in message:
                self._end_step(step, message["result"])
                continue
            write_all(self._replies, line + b"\n")
            step.event_bytes += len(line)
            if step.ticket and step.event_bytes <= _KEPT_EVENT_BYTES:
                step.events.append(message)
        if lines is None:
            os.close(reader.fileno())
            os.waitpid(self.running.pop(reader).pid, 0)
            if step.request["id"] in self._unfinished:
                self._finish(step.request, {"outcome": "terminated"})

    def _start(self, request: Message) -> bool:
        """Returns whether it takes up a place in its pool."""
        self._send(request, {"event": "started"})
        started = time.monotonic()
        with client_not_timed():
            ticket = self._cache.ticket(request) if request["cache"] else None
            events = self._cache.restore(ticket, request) if ticket else None
        if events is not None:
            for event in events:
                self._send(request, event)
            seconds = time.monotonic() - started
            result = {"outcome": "exited", "seconds": seconds, "cached": True}
            self._finish(request, result)
            return False
        # One step has waited its whole limit. The rest would each wait as long again.
        if self._gpu_wait_ran_out:
            request["gpu_wait"] = 0
        try:
            reading, pid = self._fork(request)
        except OSError as error:
            self._finish(request, {"outcome": "not_started", "reason": str(error)})
            return False
        self.running[LineReader(reading)] = _Running(request, pid, ticket)
        return True

    def _fork(self, request: Message) -> tuple[int, int]:
        reading, writing = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                for descriptor in (
                    0,
                    self._replies,
                    reading,
                    *map(LineReader.fileno, self.running),
                ):
                    os.close(descriptor)
                os.open(os.devnull, os.O_RDONLY)
                Step(request, writing).run()
            finally:
                os._exit(0)
        os.close(writing)
        return reading, pid

    def _end_step(self, step: _Running, result: Message) -> None:
        if step.request["gpus"]:
            self._gpu_wait_ran_out = result["outcome"] == "gpu_busy"
        if step.ticket and _succeeded(result) and step.event_bytes <= _KEPT_EVENT_BYTES:
            with client_not_timed():
                self._cache.keep(step.ticket, step.request, step.events)
        self._finish(step.request, result)

    def _finish(self, request: Message, result: Message) -> None:
        result = {"code": 0, "seconds": 0, **result}
        self._unfinished.remove(request["id"])
        if not _succeeded(result):
            self.failed.add(request["id"])
        self._send(request, {"result": result})

    def _send(self, request: Message, message: Message) -> None:
        write_all(self._replies, encode({**message, "id": request["id"]}))


def _succeeded(result: Message) -> bool:
    return result["outcome"] == "exited" and not result["code"]
