"""A step of a suite: it also has a folder, a port and $GPUCI_EXEC, and leaves files to send."""

from __future__ import annotations

import contextlib
import os
import random
import resource
import shlex
import signal
import socket
from pathlib import Path

from .harvest import OutputCollector
from .hold import hold
from .hosts import Stop
from .locks import Lock
from .placement import Grant
from .step import Step, succeeded
from .wire import Message

# Below those that Linux hands out, one of which any outgoing connection might take.
_PORTS = range(20_000, 30_000)


class SuiteStep(Step):
    def __init__(self, request: Message, replies: int, grant: Grant, deadline: float) -> None:
        super().__init__(request, replies, grant, deadline)
        self._suite: Message = request["suite"]
        self._folder = Path(self._suite["folder"])
        self._harvest: OutputCollector | None = None
        self._silence_limit = self._suite["silence"]
        self._ready = self._released = False

    def _prepare(self) -> None:
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "_released", True))
        for name in self._suite["hidden"]:
            os.environ.pop(name, None)
        if self._request["core_dumps"]:
            most = resource.getrlimit(resource.RLIMIT_CORE)[1]
            resource.setrlimit(resource.RLIMIT_CORE, (most, most))
        for name in ("output", "locks"):
            (self._folder / name).mkdir(parents=True)
        self._env.update(
            GPUCI_OUTPUT=str(self._folder / "output"),
            GPUCI_PORT=str(self._take_port()),
            GPUCI_GPUS=str(len(self._grant.gpus)),
            GPUCI_EXEC=str(self._folder / "exec"),
            # A gpuci inside the job must not wait for the locks that the job itself holds.
            GPUCI_LOCK_DIR=str(self._folder / "locks"),
        )
        super()._prepare()
        self._write_exec()
        self._ready = True
        if self._suite["hold"] == "before":
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._hold()
        self._harvest = OutputCollector(self._suite, self._env, self._place.folders())

    def _take_port(self) -> int:
        for port in (random.choice(_PORTS) for _ in range(100)):
            lock = Lock(f"port-{port}")
            with contextlib.suppress(OSError), socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
                if lock.try_acquire():
                    self._grant.turn_locks.append(lock)
                    return port
        raise Stop("not_started", f"no port from {_PORTS[0]} to {_PORTS[-1]} could be reserved")

    def _write_exec(self) -> None:
        """Its settings are written into it, since Bazel gives tests an environment of its own."""
        masks = list(self._grant.gpus[0]["mask"]) if self._grant.gpus else []
        inherited = {} if self._request["container"] else os.environ
        settings = {
            "gpuci_masks": " ".join(masks),
            "gpuci_gpus": self._env[masks[0]].replace(",", " ") if masks else "",
            "gpuci_slots": str(self._suite["exec_slots"]),
            "gpuci_locks": self._env["GPUCI_LOCK_DIR"],
            "gpuci_rocr": {**inherited, **self._env}.get("ROCR_VISIBLE_DEVICES", ""),
        }
        lines = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
        script = self._folder / "exec"
        script.write_text("\n".join(["#!/bin/sh", *lines, f". {shlex.quote(self._suite['exec'])}"]))
        script.chmod(0o700)

    def _run_commands(self) -> None:
        super()._run_commands()
        if succeeded(self._result) and (self._request["container"] or {}).get("keep_as"):
            self._place.keep()

    def _heard_nothing(self, seconds: float) -> None:
        if seconds >= self._silence_limit:
            self._send(event="silent", seconds=self._silence_limit)
            self._silence_limit *= 2

    def _interrupt(self, outcome: str) -> None:
        if outcome == "timeout" and self._suite["hold"] == "after":
            self._interrupted = outcome  # a hung process is just what the visitor wants to see
        else:
            super()._interrupt(outcome)

    def _conclude(self) -> None:
        is_over = self._interrupted in ("terminated", "deadline")
        if self._suite["hold"] == "after" and self._ready and not is_over:
            self._send_files()
            self._hold()
            super()._conclude()
        else:
            super()._conclude()
            self._send_files()

    def _hold(self) -> None:
        shells = {
            "with_terminal": self._place.enter(self._suite["shell"], self._env, "terminal"),
            "without": self._place.enter(self._suite["shell"], self._env, "apart"),
        }
        hold(
            self._folder,
            {**shells, "cwd": self._request["cwd"]},
            self._suite,
            self._deadline,
            announce=lambda: self._send(event="held", ending=self._result),
            is_over=lambda: self._released or self._interrupted == "terminated",
        )

    def _send_files(self) -> None:
        if self._harvest and self._interrupted != "terminated":
            self._harvest.send(self._send, self._send_file)
