"""Answers requests until the client goes away. One thread, so that forking is safe."""

from __future__ import annotations

import glob
import json
import os
import platform
import select
import shutil
import signal
import sys
from collections import Counter, deque
from pathlib import Path

from .processes import usable_cores
from .step import Step
from .store import Store
from .wire import HELLO, LineReader, Message, encode, unpack, write_all

# The rest of the environment may hold secrets, and stays on the target.
_SHARED_VARIABLES = ("PATH", "SHELL", "CXX", "CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES")


class Server:
    def __init__(self, folder: Path, silence_limit: float) -> None:
        self._folder = folder
        self._silence_limit = silence_limit
        self._store = Store(folder)
        # The protocol moves to a private descriptor, where a stray print cannot corrupt it.
        self._replies = os.dup(1)
        os.dup2(2, 1)
        self._queue: deque[Message] = deque()
        self._steps: dict[LineReader, tuple[int, Message]] = {}

    def serve(self) -> None:
        write_all(self._replies, HELLO + encode(self._facts()))
        requests = LineReader(0)
        self._heard_from_client()
        while True:
            for reader in select.select([requests, *self._steps], [], [])[0]:
                lines = reader.read()
                if reader is not requests:
                    self._relay(reader, lines)
                elif lines is None:
                    return
                else:
                    self._heard_from_client()
                    for line in lines:
                        self._handle(json.loads(line))
            self._start_steps()

    def _heard_from_client(self) -> None:
        # SIGALRM's default action ends this process even while it is stuck in a write.
        signal.setitimer(signal.ITIMER_REAL, self._silence_limit)

    def _facts(self) -> Message:
        return {
            "folder": str(self._folder),
            "python": sys.executable,
            "python_version": platform.python_version(),
            "cores": usable_cores(),
            "env": {name: os.environ[name] for name in _SHARED_VARIABLES if name in os.environ},
        }

    def _handle(self, request: Message) -> None:
        if request["op"] == "run":
            self._queue.append(request)
            return
        reply: Message
        signal.setitimer(signal.ITIMER_REAL, 0)  # a slow disk is not a silent client
        try:
            reply = {"result": getattr(self, "_op_" + request["op"])(request)}
        except OSError as error:
            reply = {"error": str(error)}
        self._heard_from_client()
        write_all(self._replies, encode({"id": request["id"], **reply}))

    def _op_ping(self, request: Message) -> None:
        pass

    def _op_lacking(self, request: Message) -> list[str]:
        return self._store.lacking(request["digests"])

    def _op_put(self, request: Message) -> None:
        self._store.receive(request["digest"], unpack(request["data"]), request["last"])

    def _op_place(self, request: Message) -> None:
        """Makes folders, and files from a digest, another file or a text."""
        for folder in request["folders"]:
            os.makedirs(folder, exist_ok=True)
        for entry in request["files"]:
            path = Path(entry["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            if "text" in entry:
                path.write_text(entry["text"], "utf-8", "surrogateescape")
            elif "digest" in entry:
                shutil.copyfile(self._store.path(entry["digest"]), path)
                path.chmod(0o700 if entry["executable"] else 0o600)
            else:
                shutil.copy(entry["copy"], path)
        self._store.trim()

    def _op_remove(self, request: Message) -> None:
        shutil.rmtree(request["folder"], ignore_errors=True)

    def _op_find(self, request: Message) -> list[str]:
        """The programs that each pattern names: a glob, or a name to look for on `path`."""
        found = []
        for pattern in map(os.path.expanduser, request["patterns"]):
            names = glob.glob(pattern) if os.sep in pattern else [pattern]
            programs = (shutil.which(name, path=request["path"]) for name in names)
            found += [os.path.abspath(program) for program in programs if program]
        return found

    def _start_steps(self) -> None:
        """Steps queue here and not at the client, so that a slow link leaves no core idle."""
        busy = Counter(request["pool"] for _, request in self._steps.values())
        for _ in range(len(self._queue)):
            request = self._queue.popleft()
            if busy[request["pool"]] < request["pool_size"]:
                busy[request["pool"]] += 1
                self._fork_step(request)
            else:
                self._queue.append(request)

    def _fork_step(self, request: Message) -> None:
        reading, writing = os.pipe()
        pid = os.fork()
        if pid == 0:
            code = 1
            try:
                for descriptor in (0, self._replies, reading, *map(LineReader.fileno, self._steps)):
                    os.close(descriptor)
                os.open(os.devnull, os.O_RDONLY)
                Step(request, writing).run()
                code = 0
            finally:
                os._exit(code)
        os.close(writing)
        self._steps[LineReader(reading)] = (pid, request)

    def _relay(self, reader: LineReader, lines: list[bytes] | None) -> None:
        if lines is not None:
            write_all(self._replies, b"".join(line + b"\n" for line in lines))
            return
        os.close(reader.fileno())
        pid, request = self._steps.pop(reader)
        if os.waitpid(pid, 0)[1]:
            error = "the process that watched over the command died"
            write_all(self._replies, encode({"id": request["id"], "error": error}))
