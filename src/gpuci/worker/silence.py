"""Ends the server if the client falls silent, and shows the client that a busy server is alive."""

from __future__ import annotations

import contextlib
import os
import select
import signal
from typing import Iterator

_SIGN_OF_LIFE_SECONDS = 0.2


def heard_from_client(limit: float) -> None:
    # SIGALRM's default action ends this process even while it is stuck in a write.
    signal.setitimer(signal.ITIMER_REAL, limit)


@contextlib.contextmanager
def busy() -> Iterator[None]:
    """Pauses the silence timer and sends signs of life, so a slow disk does not end the run."""
    left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, _give_sign_of_life)
    signal.setitimer(signal.ITIMER_REAL, _SIGN_OF_LIFE_SECONDS, _SIGN_OF_LIFE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, left)


def _give_sign_of_life(*_: object) -> None:
    with contextlib.suppress(OSError):
        if select.select([], [2], [], 0)[1]:
            os.write(2, b"\n")
