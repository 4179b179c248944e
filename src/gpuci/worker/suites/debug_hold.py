"""Holds a job for --hold, while a person debugs it. debug_shell.py is the other end.

The environment goes to the shell over a socket, so that no secret is written to disk.
"""

from __future__ import annotations

import contextlib
import os
import select
import shlex
import socket
import time
from pathlib import Path
from typing import Callable

from ..protocol import SuiteSpec
from ..wire import Message, encode


def hold(
    suite: SuiteSpec, shell: Message, announce: Callable[[], None], is_over: Callable[[], bool]
) -> None:
    """Returns when the last shell exits, or when no shell has been used for `suite.idle`."""
    script = Path(suite.folder, "shell")
    script.write_text(f"#!/bin/sh\nexec {shlex.join([*suite.visit, suite.folder])}\n")
    script.chmod(0o700)
    with contextlib.ExitStack() as sockets:
        server = sockets.enter_context(socket.socket(socket.AF_UNIX))
        os.chdir(suite.folder)  # a socket's whole path may be too long
        server.bind("socket")
        server.listen()
        announce()
        clients: list[socket.socket] = []
        last_use = time.monotonic()
        while not is_over() and time.monotonic() < last_use + suite.idle:
            for ready in select.select([server, *clients], [], [], 0.05)[0]:
                last_use = time.monotonic()
                if ready is server:
                    clients.append(sockets.enter_context(server.accept()[0]))
                    with contextlib.suppress(OSError):
                        clients[-1].sendall(encode(shell))
                elif not _is_open(ready):
                    clients.remove(ready)
                    if not clients:
                        return


def _is_open(client: socket.socket) -> bool:
    with contextlib.suppress(OSError):
        return bool(client.recv(4096))
    return False
