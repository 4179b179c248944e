"""Records each path that one command's processes use. It needs Linux 5.5, but not root.

A seccomp filter, which all descendants inherit, pauses each call that names a path until a thread
here has read the name. Under such a filter, set-uid programs gain no privileges.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import re
import select
import signal
import socket
import struct
import threading
from typing import NamedTuple

from .store import hash_file


class _Call(NamedTuple):
    on_x86_64: int
    on_aarch64: int | None
    use: str
    # The index of the path argument, and whether the argument before it is a folder descriptor.
    path: int
    has_folder: bool = False


_CALLS = {
    "open": _Call(2, None, "open", 0),
    "openat": _Call(257, 56, "open", 1, True),
    "openat2": _Call(437, 437, "read", 1, True),
    "execve": _Call(59, 221, "read", 0),
    "stat": _Call(4, None, "look", 0),
    "lstat": _Call(6, None, "look", 0),
    "newfstatat": _Call(262, 79, "look", 1, True),
    "statx": _Call(332, 291, "look", 1, True),
    "access": _Call(21, None, "look", 0),
    "faccessat": _Call(269, 48, "look", 1, True),
    "faccessat2": _Call(439, 439, "look", 1, True),
    "chdir": _Call(80, 49, "look", 0),
    "creat": _Call(85, None, "write", 0),
    "rename": _Call(82, None, "write", 1),
    "renameat": _Call(264, 38, "write", 3, True),
    "renameat2": _Call(316, 276, "write", 3, True),
    "link": _Call(86, None, "write", 1),
    "linkat": _Call(265, 37, "write", 3, True),
    "symlink": _Call(88, None, "write", 1),
    "symlinkat": _Call(266, 36, "write", 2, True),
}
# For each processor: its column above, its AUDIT_ARCH, and the number of seccomp().
_PROCESSORS = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
NOT_FILES = ("/dev/", "/proc/", "/sys/")
_FIRST_KERNEL = (5, 5)
# From linux/{prctl,filter,seccomp}.h.
_NO_NEW_PRIVS, _SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE, _CONTINUE = 38, 1, 8, 32, 1
_LOAD, _JUMP_IF_EQUAL, _RETURN, _ALLOW, _NOTIFY = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTICE, _ANSWER = struct.Struct("QI4xi12x6Q"), struct.Struct("QqiI")
_AT_FDCWD, _PATH_MAX = -100, 4096


class Watch:
    def __init__(self) -> None:
        self._paths: dict[str, set[str]] = {"read": set(), "write": set(), "look": set()}
        # The digest of each written file, from before its first write.
        self.before: dict[str, str | None] = {}
        self.saw_all = False
        self._ours, self._theirs = socket.socketpair()
        host = os.uname()
        is_new_enough = tuple(map(int, re.findall(r"\d+", host.release)[:2])) >= _FIRST_KERNEL
        self._processor = _PROCESSORS.get(host.machine) if is_new_enough else None
        if self._processor:
            column = self._processor[0]
            self._calls = {call[column]: call for call in _CALLS.values() if call[column]}
            # Signals are for the main thread.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            threading.Thread(target=self._listen, daemon=True).start()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def attach(self) -> None:
        """Runs in the command's process, between fork and exec."""
        if not self._processor:
            return
        _, architecture, seccomp = self._processor
        code = _filter(architecture, [*map(int, filter(None, self._calls))])
        instructions = ctypes.create_string_buffer(code)
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
        libc = ctypes.CDLL(None)
        libc.prctl(_NO_NEW_PRIVS, 1, 0, 0, 0)
        # From Linux 5.19, a signal need not interrupt a call that is paused.
        for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):
            if (listener := libc.syscall(seccomp, _SET_MODE_FILTER, flags, program)) >= 0:
                rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
                self._theirs.sendmsg([b"."], [rights])
                return

    def paths(self) -> dict[str, set[str]]:
        """The paths by use. They are copies, since a dying process may still add to the sets."""
        return {use: paths.copy() for use, paths in self._paths.items()}

    def _listen(self) -> None:
        ((_, _, rights),) = self._ours.recvmsg(1, socket.CMSG_LEN(4), socket.MSG_CMSG_CLOEXEC)[1]
        (listener,), poller = struct.unpack("i", rights), select.poll()
        poller.register(listener, select.POLLIN)
        self.saw_all = True
        while poller.poll()[0][1] & select.POLLIN:
            with contextlib.suppress(OSError):  # the process was killed meanwhile
                fcntl.ioctl(listener, _RECEIVE, notice := bytearray(_NOTICE.size))
                number, pid, call, *arguments = _NOTICE.unpack(notice)
                try:
                    self._note(pid, self._calls[call], arguments)
                except PermissionError:
                    self.saw_all = False
                finally:
                    fcntl.ioctl(listener, _SEND, bytearray(_ANSWER.pack(number, 0, 0, _CONTINUE)))

    def _note(self, pid: int, call: _Call, arguments: list[int]) -> None:
        if not 0 < arguments[call.path] < 1 << 62:
            return
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            text = os.pread(memory.fileno(), _PATH_MAX, arguments[call.path])
        if not (path := os.fsdecode(text.partition(b"\0")[0])):
            return
        if not os.path.isabs(path):
            folder = ctypes.c_int(arguments[call.path - 1]).value if call.has_folder else _AT_FDCWD
            start = "cwd" if folder == _AT_FDCWD else f"fd/{folder}"
            path = os.path.join(os.readlink(f"/proc/{pid}/{start}"), path)
        use = call.use
        if use == "open":
            use = "write" if arguments[call.path + 1] & os.O_ACCMODE else "read"
        if use == "write" and path not in self.before:
            self.before[path] = digest_of(path)
        self._paths[use].add(path)


def digest_of(path: str) -> str | None:
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and not path.startswith(NOT_FILES):
            return hash_file(path)
    return None


def _filter(architecture: int, calls: list[int]) -> bytes:
    """Classic BPF. A jump counts the instructions that it skips."""
    count = len(calls)
    instructions = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, count + 1, architecture),
        (_LOAD, 0, 0, 0),
        *((_JUMP_IF_EQUAL, count - place, 0, call) for place, call in enumerate(calls)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    return b"".join(struct.pack("HBBI", *each) for each in instructions)
