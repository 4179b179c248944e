"""The worker's first process. It only waits, then cleans up, however the server ends."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from . import undo
from .processes import adopt_orphans, end_descendants
from .server import Server
from .wire import NOT_UNDONE

_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def main(silence_limit: float) -> None:
    if sys.platform != "linux":
        sys.exit(f"gpuci needs a Linux target, and this one runs {sys.platform}")
    adopt_orphans()
    signal.pthread_sigmask(signal.SIG_SETMASK, {*_ENDING_SIGNALS, signal.SIGCHLD})
    folder = Path(tempfile.mkdtemp(prefix="gpuci-")).resolve()
    undo.begin_run(folder)
    server = os.fork()
    if server == 0:
        # Ignored signals are inherited, from nohup for one, and would reach the user's programs.
        for number in (*_ENDING_SIGNALS, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        with contextlib.suppress(BrokenPipeError):
            Server(folder, silence_limit).serve()
        os._exit(0)
    while signal.sigwait({*_ENDING_SIGNALS, signal.SIGCHLD}) == signal.SIGCHLD:
        if os.waitpid(server, os.WNOHANG)[0]:
            break
    end_descendants()
    # The commands would inherit the mask, and with it an engine would never hear of its children.
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    failures = undo.end_run()
    end_descendants()
    _remove(folder)
    for failure in failures:
        print(f"{NOT_UNDONE}{failure}", file=sys.stderr)


def _remove(folder: Path) -> None:
    # A program may have left folders that even their owner cannot enter.
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                with contextlib.suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
