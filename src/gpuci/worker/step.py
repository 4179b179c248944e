"""One `run` request, in a process of its own that owns all that the commands start."""

from __future__ import annotations

import glob
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import time

from .locks import Lock
from .processes import adopt_orphans, end_descendants
from .wire import CHUNK_BYTES, Message, encode, pack, write_all

_POLL_SECONDS = 0.05


class _Stop(Exception):
    """The step ends early. Its argument is the outcome."""


def _find(patterns: list[str], path: str | None) -> str:
    """The first program that one of these names or globs stands for, and of a glob the newest."""
    for pattern in patterns:
        pattern = os.path.expandvars(os.path.expanduser(pattern))
        matches = [pattern, *sorted(glob.glob(pattern), key=_numbers_in, reverse=True)]
        for name in matches if os.sep in pattern else [pattern]:
            if program := shutil.which(name, path=path):
                return os.path.abspath(program)
    raise _Stop("not_found")


def _numbers_in(path: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path)]


class Step:
    def __init__(self, request: Message, replies: int) -> None:
        self._request = request
        self._replies = replies
        self._interrupted = ""
        self._output_bytes = 0

    def run(self) -> None:
        adopt_orphans()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGALRM, lambda *_: self._interrupt("timeout"))
        signal.signal(signal.SIGTERM, lambda *_: self._interrupt("terminated"))
        request = self._request
        result: Message = {"outcome": "exited", "code": 0}
        env = {**os.environ, **request["env"]}
        lock, started = None, time.monotonic()
        try:
            if request["gpus"]:
                lock, gpu = self._wait_for_gpu()
                env.update(gpu["env"])
                result["gpu"] = gpu["lock"]
                started = time.monotonic()
            signal.setitimer(signal.ITIMER_REAL, request["timeout"])
            if request["tool"]:
                result["tool"] = _find(request["tool"], env.get("PATH"))
            folder, name = os.path.split(request["on_path"] or "")
            if name and shutil.which(name, path=env.get("PATH")) != request["on_path"]:
                env["PATH"] = folder + os.pathsep + env.get("PATH", os.defpath)
            for program, *arguments in request["commands"]:
                result["code"] = self._run_command([program or result["tool"], *arguments], env)
                if result["code"]:
                    break
        except _Stop as stop:
            result["outcome"] = stop.args[0]
        except (OSError, ValueError) as error:
            result.update(outcome="not_started", reason=str(error))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            end_descendants()
            if lock:
                lock.release()
        result["seconds"] = time.monotonic() - started
        if request["collect"]:
            self._send_file(request["collect"])
        self._send(result=result)

    def _interrupt(self, outcome: str) -> None:
        # The killing cannot wait for the main code, which may be stuck writing to a dead link.
        self._interrupted = self._interrupted or outcome
        end_descendants()

    def _check_interrupted(self) -> None:
        if self._interrupted:
            raise _Stop(self._interrupted)

    def _wait_for_gpu(self) -> tuple[Lock, Message]:
        give_up = time.monotonic() + self._request["gpu_wait"]
        announced = False
        while True:
            self._check_interrupted()
            for gpu in self._request["gpus"]:
                lock = Lock(gpu["lock"])
                if lock.try_acquire():
                    self._send(event="running")
                    return lock, gpu
            if time.monotonic() >= give_up:
                raise _Stop("gpu_busy")
            if not announced:
                self._send(event="waiting")
                announced = True
            time.sleep(_POLL_SECONDS)

    def _run_command(self, command: list[str], env: dict[str, str]) -> int:
        self._check_interrupted()
        process = subprocess.Popen(
            command,
            cwd=self._request["cwd"],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert process.stdout
        output = process.stdout.fileno()
        pause = 0.001
        while process.poll() is None:
            self._check_interrupted()
            if not self._relay(output, _POLL_SECONDS):
                time.sleep(pause)
                pause = min(2 * pause, _POLL_SECONDS)
        self._check_interrupted()
        end_descendants()  # they may hold the pipe open, or go on writing to it
        while self._relay(output, 0):
            pass
        return process.returncode

    def _relay(self, output: int, patience: float) -> bool:
        """Sends on what is in the pipe. Returns whether there was anything."""
        chunk = b""
        while len(chunk) < CHUNK_BYTES and select.select([output], [], [], patience)[0]:
            data = os.read(output, CHUNK_BYTES - len(chunk))
            if not data:
                break
            chunk += data
            # A program that prints line by line should not cost a message a line.
            patience = 0.001 if len(data) < 4096 and len(chunk) < 4096 else 0
        if not chunk:
            return False
        self._send(event="output", data=pack(chunk))
        self._output_bytes += len(chunk)
        if self._output_bytes > self._request["output_limit"]:
            raise _Stop("too_much_output")
        return True

    def _send_file(self, path: str) -> None:
        if not os.path.isfile(path):
            return
        with open(path, "rb") as file:
            # One chunk past the limit lets the client tell that the file was cut.
            while file.tell() <= self._request["collect_limit"] and (
                chunk := file.read(CHUNK_BYTES)
            ):
                self._send(event="file", data=pack(chunk))
        os.unlink(path)

    def _send(self, **message: object) -> None:
        write_all(self._replies, encode({"id": self._request["id"], **message}))
