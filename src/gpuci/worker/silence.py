"""Ends the server when the client has been silent for too long."""

from __future__ import annotations

import contextlib
import signal
from typing import Iterator


def heard_from_client(limit: float) -> None:
    # SIGALRM's default action ends this process even while it is stuck in a write.
    signal.setitimer(signal.ITIMER_REAL, limit)


@contextlib.contextmanager
def client_not_timed() -> Iterator[None]:
    """A slow disk is not a silent client."""
    left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, left)
