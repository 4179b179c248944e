"""A compiler that the build has just started. The other end is native/recorder/preload.c."""

from __future__ import annotations

import os
import socket
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

FOLDER_VARIABLE = "GPUCI_RECORDER"


class Ended(NamedTuple):
    code: int
    output: str
    errors: str


class Call:
    """It waits for orders. Commands run in its own process's folder, container and limits."""

    def __init__(self, connection: socket.socket, scratch: Path) -> None:
        self._connection = connection
        self._unread: list[bytes] = []
        self._partial = b""
        self.scratch = scratch
        self.program, self.folder = self._receive()
        # A compiler takes its language from the name by which it was called.
        self.name, *self.arguments = self._receive()
        variables = (each.partition("=") for each in self._receive())
        # Without this variable, the programs that the compiler starts are left alone.
        self.env = {name: value for name, _, value in variables if name != FOLDER_VARIABLE}

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))

    def run(self, arguments: Sequence[str], env: Mapping[str, str] = {}, tool: str = "") -> Ended:
        """Runs the compiler, or else `tool`."""
        files = self.scratch / "output", self.scratch / "errors"
        for file in files:
            file.write_bytes(b"")
        self._send(["run", tool or self.program, *map(str, files)])
        self._send_command([tool or self.name, *arguments], env)
        (code,) = self._receive()
        return Ended(int(code), *(os.fsdecode(file.read_bytes()) for file in files))

    def exit(self, ended: Ended) -> None:
        texts = (text.replace("\0", "") for text in (ended.output, ended.errors))
        self._send(["exit", str(ended.code), *texts])

    def become(self, arguments: Sequence[str]) -> None:
        """The compiler runs with these arguments, and is not heard from again."""
        self._send(["become"])
        self._send_command([self.name, *arguments], {})

    def carry_on(self) -> None:
        """For a program that is no compiler after all."""
        self._send(["carry on"])

    def _send_command(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._send(command)
        self._send([f"{name}={value}" for name, value in {**self.env, **env}.items()])

    def _send(self, strings: Sequence[str]) -> None:
        self._connection.sendall(os.fsencode("\0".join([str(len(strings)), *strings, ""])))

    def _receive(self) -> list[str]:
        while not self._unread or len(self._unread) <= int(self._unread[0]):
            if not (data := self._connection.recv(1 << 20)):
                raise ConnectionResetError
            *whole, self._partial = (self._partial + data).split(b"\0")
            self._unread += whole
        end = int(self._unread[0]) + 1
        message, self._unread = self._unread[1:end], self._unread[end:]
        return [*map(os.fsdecode, message)]
