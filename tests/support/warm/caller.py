"""Hands its arguments, folder, variables and streams to the server, and exits as gpuci does."""

import _socket  # `socket` takes as long to import as Python takes to start
import marshal
import os
import sys

address, *arguments = sys.argv[1:]
server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
server.connect(address)
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
call = marshal.dumps((arguments, os.getcwd(), dict(os.environ)))
server.sendmsg([call], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
code = int(server.recv(16))
if code < 0:
    os.kill(os.getpid(), -code)
sys.exit(code)
