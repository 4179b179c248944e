"""Stands for a cloud's command: sends how it was called to the stand-in, and acts out the reply."""

import json
import os
import select
import signal
import socket
import stat
import sys


def stdin_is_open_pipe():
    mode = os.fstat(0).st_mode
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        return False
    poll = select.poll()
    poll.register(0, select.POLLHUP)
    return not poll.poll(500)


def main(port, *arguments):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    call = {"arguments": arguments, "home": os.path.expanduser("~"), "cwd": os.getcwd()}
    body = json.dumps(call | {"stdin_is_open_pipe": stdin_is_open_pipe()})
    with socket.socket() as server:
        server.connect(("127.0.0.1", int(port)))
        server.sendall(f"POST / HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        reply = server.makefile().read().partition("\n\n")[2]
    code, stdout, stderr = json.loads(reply) if reply else (1, "", "the stand-in did not answer\n")
    sys.stdout.write(stdout)
    sys.stderr.write(stderr)
    sys.exit(code)


main(*sys.argv[1:])
