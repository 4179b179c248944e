"""A machine's first process: runs sshd for each connection, and ends everything when stdin does."""

import contextlib
import ctypes
import os
import select
import signal
import socket
import sys

PR_SET_CHILD_SUBREAPER = 36


def spawn(command, *file_actions):
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    os.posix_spawn(command[0], command, {}, file_actions=file_actions, setsigdef=ignored_by_python)


def reap(*_):
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def kill_descendants():
    """Orphans become our children, and a child's id cannot be reused until we wait for it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with contextlib.suppress(ChildProcessError):
        while True:
            with open(f"/proc/self/task/{os.getpid()}/children") as children:
                for child in children.read().split():
                    os.kill(int(child), signal.SIGKILL)
            os.wait()


def main(descriptor, sshd, folder):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGCHLD, reap)
    listener = socket.socket(fileno=int(descriptor))
    listener.set_inheritable(False)
    try:
        spawn(["/bin/sh", f"{folder}/boot"], (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0))
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            with listener.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                streams = [(os.POSIX_SPAWN_DUP2, client.fileno(), stream) for stream in (0, 1)]
                spawn([sshd, "-i", "-f", f"{folder}/config", "-E", f"{folder}/log"], *streams)
    finally:
        kill_descendants()


main(*sys.argv[1:])
