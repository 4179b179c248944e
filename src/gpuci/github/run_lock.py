"""Lets the Action's last step stop a run that is still alive.

In a `container:` job a cancel ends only the runner's `docker exec`, which passes no signal on.
The run keeps a file locked, with its process id inside, so a reused id is never signalled.
"""

import contextlib
import fcntl
import os
import signal
import time
from pathlib import Path

# As long as the runner gives a step outside a container.
GRACE_SECONDS = 10
_FILE_NAME = "run.lock"


def take(folder: Path) -> bool:
    """Holds the lock until this process ends. Returns False if the last step has already run."""
    lock = _open(folder)
    fcntl.lockf(lock, fcntl.LOCK_EX)
    if os.fstat(lock).st_size:
        return False
    os.write(lock, b"%d" % os.getpid())
    return True


def stop_holder(folder: Path, grace_seconds: float = GRACE_SECONDS) -> bool:
    """Returns once no run is alive or can start, and says whether it had to stop one."""
    lock, sent = _open(folder), None
    kill_at = time.monotonic() + grace_seconds
    while not _is_free(lock):
        due = signal.SIGKILL if time.monotonic() > kill_at else signal.SIGTERM
        if due != sent and (pid := os.pread(lock, 32, 0)).isdigit():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), sent := due)
        time.sleep(0.05)
    os.pwrite(lock, b"over", 0)
    os.close(lock)
    return sent is not None


def _open(folder: Path) -> int:
    return os.open(folder / _FILE_NAME, os.O_RDWR | os.O_CREAT, 0o600)


def _is_free(lock: int) -> bool:
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
