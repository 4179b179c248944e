"""Opens a shell in a job that is being held, and ends it when the hold ends."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys

from .processes import adopt_orphans, end_descendants


def main() -> None:
    link = socket.socket(socket.AF_UNIX)
    try:
        os.chdir(sys.argv[1])
        link.connect("socket")
        job = json.loads(link.makefile("rb").readline())
    except (OSError, ValueError):
        sys.exit("gpuci: this job is no longer held")
    command, env = job["with_terminal" if os.isatty(0) else "without"]
    adopt_orphans()
    signal.signal(signal.SIGINT, lambda *_: None)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    env["TERM"] = os.environ.get("TERM", "dumb")
    shell = subprocess.Popen(command, cwd=job["cwd"], env=env)
    try:
        _watch(shell, link)
    finally:
        end_descendants()
        _take_back_terminal()


def _watch(shell: subprocess.Popen[bytes], link: socket.socket) -> None:
    last_use = None
    while shell.poll() is None:
        # A terminal's times move with every key and all output, which is how `w` tells too.
        use = [(status.st_atime, status.st_mtime) for status in map(os.fstat, (0, 1))]
        if use != last_use:
            last_use = use
            with contextlib.suppress(OSError):
                link.send(b".")
        if select.select([link], [], [], 0.1)[0]:
            shell.send_signal(signal.SIGHUP)  # an interactive shell ignores TERM
            print("\ngpuci: the hold has ended", file=sys.stderr)
            return


def _take_back_terminal() -> None:
    """A killed shell leaves the terminal assigned to a process group that no longer exists."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.tcsetpgrp(0, os.getpgrp())
