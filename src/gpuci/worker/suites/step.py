"""Runs a suite's step, which also gets a folder, a port and $GPUCI_EXEC, and sends back files."""

from __future__ import annotations

import contextlib
import os
import random
import resource
import shlex
import signal
import socket
import time
from pathlib import Path

from ..hosts import Stop
from ..locks import Lock
from ..placement import Grant
from ..protocol import Request
from ..step import StepProcess, succeeded
from .debug_hold import hold
from .output_collector import OutputCollector

# Below the ports that Linux gives to outgoing connections.
_PORTS = range(20_000, 30_000)


class SuiteProcess(StepProcess):
    def __init__(self, request: Request, replies: int, grant: Grant, deadline: float) -> None:
        super().__init__(request, replies, grant, deadline)
        assert request.suite
        self._suite = request.suite
        self._folder = Path(self._suite.folder)
        self._collector: OutputCollector | None = None
        self._silence_limit = self._suite.silence
        self._ready = self._released = False

    def _prepare(self) -> None:
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self, "_released", True))
        for name in self._suite.hidden:
            os.environ.pop(name, None)
        if self._request.core_dumps:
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
        if self._suite.hold == "before":
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._hold()
        self._collector = OutputCollector(self._suite, self._env, self._host.folders())

    def _take_port(self) -> int:
        for port in (random.choice(_PORTS) for _ in range(100)):
            lock = Lock(f"port-{port}")
            with contextlib.suppress(OSError), socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
                if lock.try_acquire():
                    self._grant.other_locks.append(lock)
                    return port
        raise Stop("not_started", f"no port from {_PORTS[0]} to {_PORTS[-1]} could be reserved")

    def _write_exec(self) -> None:
        """The settings go in the script itself, since Bazel replaces a test's environment."""
        masks = list(self._grant.gpus[0]["mask"]) if self._grant.gpus else []
        inherited = {} if self._request.container else os.environ
        settings = {
            "gpuci_masks": " ".join(masks),
            "gpuci_gpus": self._env[masks[0]].replace(",", " ") if masks else "",
            "gpuci_slots": str(self._suite.exec_slots),
            "gpuci_locks": self._env["GPUCI_LOCK_DIR"],
            "gpuci_rocr": {**inherited, **self._env}.get("ROCR_VISIBLE_DEVICES", ""),
        }
        lines = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
        script = self._folder / "exec"
        script.write_text("\n".join(["#!/bin/sh", *lines, f". {shlex.quote(self._suite.exec)}"]))
        script.chmod(0o700)

    def _run_commands(self) -> None:
        super()._run_commands()
        container = self._request.container
        if succeeded(self._result) and container and container.keep_as:
            self._host.save_as(container.keep_as)

    def _on_silence(self, seconds: float) -> None:
        if seconds >= self._silence_limit:
            self._send(event="silent", seconds=self._silence_limit)
            self._silence_limit *= 2

    def _interrupt(self, outcome: str) -> None:
        if outcome == "timeout" and self._suite.hold == "after":
            self._interrupted = outcome  # keep the hung process, for the person who debugs it
        else:
            super()._interrupt(outcome)

    def _conclude(self) -> None:
        is_over = self._interrupted in ("terminated", "deadline")
        if self._suite.hold == "after" and self._ready and not is_over:
            self._send_files()
            self._hold()
            super()._conclude()
        else:
            super()._conclude()
            self._send_files()

    def _hold(self) -> None:
        def is_over() -> bool:
            is_late = time.monotonic() >= self._deadline
            return self._released or self._interrupted == "terminated" or is_late

        shell = {
            "with_terminal": self._host.enter(self._suite.shell, self._env, "terminal"),
            "without": self._host.enter(self._suite.shell, self._env, "apart"),
            "cwd": self._request.cwd,
        }
        hold(self._suite, shell, lambda: self._send(event="held", ending=self._result), is_over)

    def _send_files(self) -> None:
        if self._collector and self._interrupted != "terminated":
            # The stand-in toolkit's. A link that was made in a container may lead out of it.
            report = self._folder / "report.jsonl"
            if report.is_file() and not report.is_symlink():
                self._send_file(str(report), "report", self._request.collect_limit)
            self._collector.send(self._send, self._send_file)
