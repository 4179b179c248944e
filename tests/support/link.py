"""A loopback port that leads to another, as slowly as a long link would."""

import contextlib
import queue
import socket
import threading
import time


class SlowLink:
    def __init__(self, port, round_trip):
        self._far, self._delay = ("127.0.0.1", port), round_trip / 2
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            time.sleep(2 * self._delay)  # TCP's own handshake
            far = socket.create_connection(self._far)
            for source, sink in ((near, far), (far, near)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_flight = queue.SimpleQueue()
                _in_background(self._receive, source, in_flight)
                _in_background(self._deliver, in_flight, sink)

    def _receive(self, source, in_flight):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                in_flight.put((time.monotonic() + self._delay, data))
        in_flight.put(None)

    def _deliver(self, in_flight, sink):
        for due, data in iter(in_flight.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def _in_background(work, *arguments):
    def run():
        with contextlib.suppress(OSError):  # the other end has gone
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()
