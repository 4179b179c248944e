"""Answers requests until the client goes away. One thread, so that forking is safe."""

from __future__ import annotations

import json
import os
import select
import shutil
import sys
import time
from pathlib import Path

from . import leftovers, undo
from .cache import BuildCache
from .processes import usable_cores
from .protocol import decode
from .scheduler import Scheduler
from .silence import busy, heard_from_client
from .store import Store
from .wire import HELLO, LineReader, Message, encode, unpack, write_all


class Server:
    def __init__(self, folder: Path, silence_limit: float) -> None:
        self._folder = folder
        self._silence_limit = silence_limit
        self._store = Store(folder)
        self._cache = BuildCache(str(folder))
        # The protocol moves to a private descriptor, where a stray print cannot corrupt it.
        self._replies = os.dup(1)
        os.dup2(2, 1)
        self._scheduler = Scheduler(self._replies, self._cache, usable_cores())

    def serve(self) -> None:
        write_all(self._replies, HELLO)
        os.chdir(self._folder)
        heard_from_client(self._silence_limit)
        requests = LineReader(0)
        # Requests follow the worker's source at once, so Python may have buffered some already.
        self._handle_all(requests.feed(sys.stdin.buffer.read1()))  # type: ignore[union-attr]
        while True:
            self._scheduler.start_steps()
            readers = [requests, *self._scheduler.running]
            for reader in select.select(readers, [], [], self._scheduler.poll_seconds)[0]:
                if reader is not requests:
                    self._scheduler.relay(reader)
                elif (lines := reader.read()) is None:
                    return
                else:
                    self._handle_all(lines)

    def _handle_all(self, lines: list[bytes]) -> None:
        heard_from_client(self._silence_limit)
        for request in map(json.loads, lines):
            if request["op"] == "run":
                self._scheduler.add(decode(request))
            else:
                self._handle(request)

    def _handle(self, request: Message) -> None:
        reply: Message
        try:
            with busy():
                reply = {"result": getattr(self, "_op_" + request["op"])(request)}
        except OSError as error:
            reply = {"error": str(error)}
            self._scheduler.failed.add(request["id"])
        write_all(self._replies, encode({"id": request["id"], **reply}))

    def _op_ping(self, request: Message) -> None:
        pass

    def _op_facts(self, request: Message) -> Message:
        return {
            "folder": str(self._folder),
            "python": sys.executable,
            "python_version": sys.version.split()[0],
            "cores": usable_cores(),
            # The rest of the environment may hold secrets, and stays on the target.
            "env": {name: os.environ[name] for name in request["variables"] if name in os.environ},
        }

    def _op_sweep(self, request: Message) -> list[Message]:
        return leftovers.sweep(request["removes"])

    def _op_gpus(self, request: Message) -> None:
        self._scheduler.placement.update(request["gpus"], request["examined"])

    def _op_deadline(self, request: Message) -> None:
        self._scheduler.deadline = time.monotonic() + request["seconds"]

    def _op_end_hold(self, request: Message) -> None:
        self._scheduler.end_hold(request["step"])

    def _op_claim(self, request: Message) -> bool:
        return undo.claim(request["name"])

    def _op_undo(self, request: Message) -> None:
        undo.record(request["name"], request["commands"])

    def _op_lacking(self, request: Message) -> list[str]:
        return self._store.lacking(request["digests"])

    def _op_put(self, request: Message) -> bool:
        return self._store.receive(request["digest"], unpack(request["data"]), request["last"])

    def _op_place(self, request: Message) -> None:
        """Makes folders, and files from a digest, a link's target, a text or another file."""
        for folder in request["folders"]:
            os.makedirs(folder, exist_ok=True)
        for entry in request["files"]:
            path = Path(entry["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            if entry.get("replaces"):  # so as not to write through an existing link
                path.unlink(missing_ok=True)
            if "text" in entry:
                path.write_text(entry["text"], "utf-8", "surrogateescape")
                if entry.get("executable"):
                    path.chmod(0o700)
            elif "link" in entry:
                path.symlink_to(entry["link"])
            elif "digest" in entry:
                shutil.copyfile(self._store.path(entry["digest"]), path)
                path.chmod(0o700 if entry["executable"] else 0o600)
                os.utime(path, ns=(entry["mtime_ns"], entry["mtime_ns"]))
            else:
                shutil.copy2(entry["copy"], path)
        self._store.trim()

    def _op_remove(self, request: Message) -> None:
        shutil.rmtree(request["folder"], ignore_errors=True)

    def _op_cache(self, request: Message) -> Message:
        sizes = {"build_bytes": self._cache.size(), "file_bytes": self._store.size()}
        if request["clear"]:
            self._cache.clear()
            self._store.clear()
        return sizes
