"""Keeps a job's place while somebody looks around in it. visit.py is the other end.

The environment goes to the visitor over a socket, so that no secret is written to disk.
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

from .wire import Message, encode


def hold(
    folder: Path,
    shell: Message,
    suite: Message,
    deadline: float,
    announce: Callable[[], None],
    is_over: Callable[[], bool],
) -> None:
    """Lasts until the last visitor leaves, or none has given a sign of life for too long."""
    door = folder / "shell"
    door.write_text(f"#!/bin/sh\nexec {shlex.join([*suite['visit'], str(folder)])}\n")
    door.chmod(0o700)
    with contextlib.ExitStack() as sockets:
        server = sockets.enter_context(socket.socket(socket.AF_UNIX))
        os.chdir(folder)  # a socket's whole path may be too long
        server.bind("socket")
        server.listen()
        announce()
        visitors: list[socket.socket] = []
        last_sign = time.monotonic()
        while not is_over() and time.monotonic() < min(last_sign + suite["idle"], deadline):
            for ready in select.select([server, *visitors], [], [], 0.05)[0]:
                last_sign = time.monotonic()
                if ready is server:
                    visitors.append(sockets.enter_context(server.accept()[0]))
                    with contextlib.suppress(OSError):
                        visitors[-1].sendall(encode(shell))
                elif not _hears(ready):
                    visitors.remove(ready)
                    if not visitors:
                        return


def _hears(visitor: socket.socket) -> bool:
    with contextlib.suppress(OSError):
        return bool(visitor.recv(4096))
    return False
