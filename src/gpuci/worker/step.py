"""Runs one step, in a process that owns every process that the step's commands start."""

from __future__ import annotations

import contextlib
import os
import resource
import select
import signal
import subprocess
import sys
import time
from typing import Callable, Optional

from .hosts import Env, ExecutionHost, Stop
from .locks import release_all
from .placement import Grant, mask_of
from .processes import adopt_orphans, descendants_names, end_descendants, kill_on_close
from .protocol import Request, WatchSpec
from .wire import CHUNK_BYTES, Message, encode, pack, write_all

_Hook = Optional[Callable[[], None]]
_POLL_SECONDS = 0.05
_PREPARE_SECONDS = 300


def succeeded(result: Message) -> bool:
    return result["outcome"] == "exited" and not result["code"]


class StepProcess:
    def __init__(self, request: Request, replies: int, grant: Grant, deadline: float) -> None:
        self._request, self._replies = request, replies
        self._grant, self._deadline = grant, deadline
        self._result: Message = {"outcome": "exited", "code": 0, "seconds": 0}
        self._result["gpus"] = [gpu["id"] for gpu in grant.gpus]
        self._env: Env = {**request.env, **mask_of(grant.gpus)}
        self._host = ExecutionHost(request)
        self._interrupted = self._outcome_at_limit = ""
        self._output_bytes = 0
        self._last_output = time.monotonic()

    def run(self) -> None:
        adopt_orphans()
        if not self._request.core_dumps:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGALRM, lambda *_: self._interrupt(self._outcome_at_limit))
        signal.signal(signal.SIGTERM, lambda *_: self._interrupt("terminated"))
        try:
            self._attempt()
            self._conclude()
        finally:
            self._grant.release()
        if self._interrupted == "terminated":  # its reports may not have been sent
            self._result["outcome"] = "terminated"
        self._send(result=self._result)

    def _attempt(self) -> None:
        try:
            self._limit_time(_PREPARE_SECONDS, "not_started")
            self._prepare()
            self._run_commands()
        except Stop as stop:
            self._result.update(outcome=self._interrupted or stop.outcome, reason=stop.reason)
        except (OSError, ValueError) as error:
            self._result.update(outcome="not_started", reason=str(error))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _prepare(self) -> None:
        if spec := self._request.container:
            from .container import Container

            self._host = Container(self._request, spec, self._grant.gpus)
        self._env.update(self._host.open())

    def _conclude(self) -> None:
        self._release_gpus()
        path = self._request.collect
        # A link that was made in a container may lead out of it.
        if path and os.path.isfile(path) and not os.path.islink(path):
            self._send_file(path, "file", self._request.collect_limit)
            os.unlink(path)

    def _release_gpus(self) -> None:
        """Ends the step's processes first, so that the next job finds the GPUs empty."""
        if self._interrupted != "terminated":  # otherwise the run's clean-up closes it
            self._host.close()
        self._end_processes()
        release_all(self._grant.gpu_locks)
        if self._grant.gpus:
            self._send(event="released", failed=not succeeded(self._result))

    def _end_processes(self) -> None:
        if not self._request.leaves_helper:
            end_descendants()

    def _limit_time(self, seconds: float, outcome: str) -> None:
        left = self._deadline - time.monotonic()
        self._outcome_at_limit = outcome if seconds < left else "deadline"
        signal.setitimer(signal.ITIMER_REAL, max(min(seconds, left), 0.001))

    def _interrupt(self, outcome: str) -> None:
        # Kills here and now, since the main code may be stuck writing to a dead connection.
        self._interrupted = outcome if outcome == "terminated" else self._interrupted or outcome
        end_descendants()

    def _check_interrupted(self) -> None:
        if self._interrupted:
            raise Stop(self._interrupted)

    def _run_commands(self) -> None:
        request, result = self._request, self._result
        started = self._last_output = time.monotonic()
        self._limit_time(request.timeout, "timeout")
        try:
            if request.tool:
                result["tool"] = self._host.find(request.tool, self._env)
            for program, *arguments in request.commands:
                # gpuci's own helpers stay on the host, so that an image needs no Python.
                host = ExecutionHost(request) if program == sys.executable else self._host
                command, env = host.enter([program or result["tool"], *arguments], self._env)
                if request.watch:
                    result["code"] = self._run_watched(command, env, request.watch)
                else:
                    result["code"] = self._run_command(command, env)
                if result["code"]:
                    break
        finally:
            result["seconds"] = time.monotonic() - started

    def _run_watched(self, command: list[str], env: Env, spec: WatchSpec) -> int:
        """A suite's command that fails is run again unwatched, in case watching made it fail."""
        from .footprint import footprint
        from .watch import Watch

        watch, is_upset = Watch(), False
        attach = None if self._request.container else watch.attach
        try:
            code = self._run_command(command, env, attach)
            if code and self._request.suite:
                code = self._run_command(command, env)
                is_upset = not code
            return code
        finally:
            seen = footprint(watch.paths(), watch.before, spec)
            seen.update(is_whole=watch.saw_all and not is_upset, is_upset=is_upset)
            data = encode(seen)
            for start in range(0, len(data), CHUNK_BYTES):
                self._send(event="footprint", data=pack(data[start : start + CHUNK_BYTES]))

    def _run_command(self, command: list[str], env: Env, before_exec: _Hook = None) -> int:
        self._check_interrupted()
        process = self._spawn(command, env, before_exec)
        assert process.stdout
        output = process.stdout.fileno()
        pause = 0.0002
        while process.poll() is None:
            self._check_interrupted()
            self._check_size()
            if not self._relay(output, _POLL_SECONDS):
                self._on_silence(time.monotonic() - self._last_output)
                # The pipe closes a moment before its writer can be waited for, or long before.
                if select.select([output], [], [], 0)[0]:
                    time.sleep(pause)
                    pause = min(2 * pause, _POLL_SECONDS)
        self._check_interrupted()
        if not self._request.container:
            self._result["left_running"] = descendants_names()
            self._end_processes()  # they may hold the pipe open, or go on writing to it
        while self._relay(output, 0):
            pass
        return process.returncode

    def _spawn(self, command: list[str], env: Env, before_exec: _Hook) -> subprocess.Popen[bytes]:
        # The other end stays open for as long as this process lives.
        lifeline, _ = os.pipe()
        process = subprocess.Popen(
            command,
            cwd=self._request.cwd,
            env=env,
            preexec_fn=before_exec,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=[lifeline],
        )
        if not self._request.leaves_helper:
            kill_on_close(lifeline, process.pid)
        if self._grant.gpus:
            self._send(event="spawned", group=process.pid)
        return process

    def _check_size(self) -> None:
        """What the step writes to the collected file counts as output."""
        size = self._output_bytes
        with contextlib.suppress(OSError):
            size += os.lstat(self._request.collect or "").st_size
        if size > self._request.output_limit:
            raise Stop("too_much_output")

    def _on_silence(self, seconds: float) -> None:
        pass

    def _relay(self, output: int, timeout: float) -> bool:
        """Sends the pipe's contents to the client. Returns whether there were any."""
        chunk = b""
        while len(chunk) < CHUNK_BYTES and select.select([output], [], [], timeout)[0]:
            if not (data := os.read(output, CHUNK_BYTES - len(chunk))):
                break
            chunk += data
            # A program that prints line by line should not cost a message a line.
            timeout = 0.001 if len(data) < 4096 and len(chunk) < 4096 else 0
        if not chunk:
            return False
        self._send(event="output", data=pack(chunk))
        self._output_bytes += len(chunk)
        self._last_output = time.monotonic()
        self._check_size()
        return True

    def _send_file(self, path: str, event: str, limit: int) -> None:
        with open(path, "rb") as file:
            # One chunk past the limit lets the client tell that the file was cut.
            while file.tell() <= limit and (chunk := file.read(CHUNK_BYTES)):
                self._send(event=event, data=pack(chunk))

    def _send(self, **message: object) -> None:
        write_all(self._replies, encode({"id": self._request.id, **message}))


class Reservation(StepProcess):
    """Holds its GPUs for other steps, until the client ends the hold."""

    def _run_commands(self) -> None:
        signals: list[int] = []
        signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))
        self._limit_time(self._request.timeout, "timeout")
        while not signals:
            self._check_interrupted()
            time.sleep(0.01)
