"""Runs one command in a slot of this machine's GPUs, under the same locks as the worker's."""

import asyncio
import contextlib
import hashlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

from gpuci.config.targets import Target
from gpuci.devices.gpu import NO_GPU, Gpu
from gpuci.errors import GpuciError, TargetError
from gpuci.machine.gpus import discover as discovery
from gpuci.worker import scratch
from gpuci.worker.hosts import Stop, find_program
from gpuci.worker.locks import Lock, release_all, take_slot
from gpuci.worker.placement import mask_of
from gpuci.worker.processes import adopt_orphans, end_descendants, signal_when_orphaned

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 10
_SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD}


def run_in_slot(command: Sequence[str], target: Target, count: int | None, slots: int) -> int:
    """With no `count`, it takes every GPU. Returns the exit code, as a shell would give it."""
    try:
        gpus = asyncio.run(discovery.find_gpus(_ask, target, _masks)) if count != 0 else []
    except TargetError as error:
        advice = "To run without a GPU, use `--gpus 0`."
        raise GpuciError(str(error).replace(discovery.WITHOUT_GPU, advice)) from None
    count = len(gpus) if count is None else count
    if count > len(gpus):
        raise GpuciError(f"this machine shows {len(gpus)} GPUs, not {count}. Lower --gpus.")
    # A second process holds the slot, so that it can clean up even if this one is killed.
    parent = os.getpid()
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    if (holder := os.fork()) == 0:
        code = 1
        try:
            signal_when_orphaned(signal.SIGTERM, parent)
            code = _hold(command, gpus, count, slots) if os.getppid() == parent else 1
        except OSError as error:
            print(f"error: {error.filename}: {error.strerror}", file=sys.stderr, flush=True)
            code = 127 if error.filename == command[0] else 1
        finally:
            os._exit(code)
    while True:
        if (number := signal.sigwait(_SIGNALS)) != signal.SIGCHLD:
            os.kill(holder, number)
        elif (ended := os.waitpid(holder, os.WNOHANG))[0]:
            return _exit_code(ended[1])


def _hold(command: Sequence[str], gpus: list[Gpu], count: int, slots: int) -> int:
    adopt_orphans()
    locks: list[Lock] = []
    scratch.create(inner_locks := scratch.new_path())
    try:
        taken = _wait_for_slots(gpus, count, slots, locks)
        env = {**os.environ, **(mask_of([{"mask": gpu.mask} for gpu in taken]) or NO_GPU)}
        # A gpuci inside must not wait for the locks that are held for it here.
        env["GPUCI_LOCK_DIR"] = str(inner_locks)
        # The command inherits the locks, and so keeps its slot if both of us are killed.
        for lock in locks:
            os.set_inheritable(lock.fileno(), True)
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # which Python ignores
        pid = os.posix_spawnp(command[0], [*command], env, setsigmask=(), setsigdef=defaults)
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            _pause(3600)
        return _exit_code(ended[1])
    except _Signalled as signalled:
        return 128 + int(signalled.args[0])
    finally:
        end_descendants()
        scratch.remove(inner_locks)
        release_all(locks)


class _Signalled(Exception):
    pass


def _pause(seconds: float) -> None:
    came = signal.sigtimedwait(_SIGNALS, seconds)
    if not came or came.si_signo == signal.SIGCHLD:
        return
    # A blocked signal arrives even if the caller ignores it, as nohup does.
    if signal.getsignal(came.si_signo) != signal.SIG_IGN:
        raise _Signalled(came.si_signo)


def _wait_for_slots(gpus: list[Gpu], count: int, slots: int, locks: list[Lock]) -> list[Gpu]:
    """Only the first command in line looks for slots, so one that needs many is not starved."""
    digest = hashlib.sha256(repr([gpu.uuid for gpu in gpus]).encode()).hexdigest()
    line = Lock(f"line-{digest[:16]}")
    is_first, tell_at = False, time.monotonic() + _QUIET_SECONDS
    try:
        while count:
            is_first = is_first or line.try_acquire()
            if is_first and (taken := _take(gpus, count, slots, locks)):
                return taken
            if time.monotonic() > tell_at:
                print("gpuci: waiting for a GPU slot", file=sys.stderr, flush=True)
                tell_at += 60 * _QUIET_SECONDS
            _pause(_POLL_SECONDS)
        return []
    finally:
        if is_first:
            line.release()


def _take(gpus: list[Gpu], count: int, slots: int, locks: list[Lock]) -> list[Gpu]:
    """Slot 0 of every GPU comes before slot 1 of any."""
    taken: list[Gpu] = []
    for slot in range(slots):
        for gpu in gpus:
            if gpu not in taken and (more := take_slot(gpu.uuid, slots, [slot])):
                locks += more
                taken.append(gpu)
                if len(taken) == count:
                    return [gpu for gpu in gpus if gpu in taken]
    release_all(locks)
    return []


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


async def _masks() -> Mapping[str, str]:
    return os.environ


async def _ask(places: Sequence[str], arguments: list[str]) -> str | None:
    with contextlib.suppress(Stop):
        process = subprocess.Popen(
            [find_program(places), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        try:
            return process.communicate(timeout=discovery.SMI_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            process.kill()  # with no wait, since a process that is stuck in the driver never ends
            raise discovery.no_answer(places[0]) from None
    return None
