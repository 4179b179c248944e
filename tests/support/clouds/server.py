"""The loopback server of one cloud."""

import contextlib
import json
import socketserver
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler


@dataclass
class Reply:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, answer, tick):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.service_actions = answer, tick
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):  # tests kill clients at any moment
            super().handle()

    def serve(self):
        length = int(self.headers["Content-Length"] or 0)
        sent = self.rfile.read(length)
        if len(sent) < length:
            return
        if reply := self.server.answer(self.command, self.path, self.headers, sent.decode()):
            self.send(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def send(self, reply):
        is_text = isinstance(reply.body, str | bytes | None)
        body = (reply.body or "") if is_text else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        kind = "text/plain" if is_text else "application/json"
        headers = {"Content-Type": kind, "Content-Length": len(body)} | reply.headers
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
