"""The worker's first two processes. Whichever of them is killed, the other cleans up."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import sys
from pathlib import Path

from . import leftovers, locks, scratch, undo
from .processes import adopt_orphans, end_descendants, mark_as_part_of, signal_when_orphaned
from .server import Server
from .silence import busy
from .wire import NOT_UNDONE

_ENDING_SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM}


def main(silence_limit: float) -> None:
    if sys.platform != "linux":
        sys.exit(f"gpuci needs a Linux target, and this one runs {sys.platform}")
    adopt_orphans()
    signal.pthread_sigmask(signal.SIG_SETMASK, {*_ENDING_SIGNALS, signal.SIGCHLD})
    # The server creates the folder, so that the folder never exists before both processes do.
    folder, guardian = scratch.new_path(), os.getpid()
    undo.begin_run(folder)
    if server := os.fork():
        if not _ends_well(server):
            _clean_up(folder)
            leftovers.sweep(removes=True)  # only the server knew its named folders
        return
    scratch.create(folder)
    try:
        with contextlib.suppress(BrokenPipeError, SystemExit):
            _serve(folder, guardian, silence_limit)
    finally:
        _clean_up(folder)
    if os.getppid() == guardian:
        os.kill(guardian, signal.SIGCONT)  # a stopped guardian would never exit
    os._exit(0)


def _serve(folder: Path, guardian: int, silence_limit: float) -> None:
    adopt_orphans()
    mark_as_part_of(folder)
    # Ignored signals are inherited, from nohup for one, and would reach the user's programs.
    for number in (*_ENDING_SIGNALS, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, lambda *_: sys.exit())
    signal_when_orphaned(signal.SIGHUP, guardian)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    Server(folder, silence_limit).serve()


def _ends_well(server: int) -> bool:
    while signal.sigwait({*_ENDING_SIGNALS, signal.SIGCHLD}) == signal.SIGCHLD:
        changed, status = os.waitpid(server, os.WNOHANG | os.WUNTRACED)
        if changed and os.WIFSTOPPED(status):
            os.kill(server, signal.SIGCONT)  # a stopped server would never see the client go
        elif changed:
            return status == 0
    return False


def _clean_up(folder: Path) -> None:
    # Handlers, not a mask: a container engine would inherit the mask, and miss its SIGCHLD.
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.setitimer(signal.ITIMER_REAL, 0)
    with busy():
        end_descendants()
        failures = undo.run_due(own=True)
        end_descendants()
        locks.remove_unheld()
        for each in [*scratch.named, folder]:
            if not scratch.remove(each):
                failures.append(f"`rm -rf {shlex.quote(str(each))}` failed")
    for failure in failures:
        print(f"{NOT_UNDONE}{failure}", file=sys.stderr, flush=True)
