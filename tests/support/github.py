"""A stand-in for GitHub's API, on loopback, and the events that its runner is given."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REPOSITORY, TOKEN, BOT = "acme/kernels", "ghs_standin", "github-actions[bot]"


def pull_request(commit="a" * 40, origin=REPOSITORY):
    head = {"sha": commit, "ref": "change", "repo": origin and {"full_name": origin}}
    base = {"ref": "main", "repo": {"full_name": REPOSITORY}}
    return {"number": 7, "pull_request": {"number": 7, "head": head, "base": base}}


class GitHub:
    def __init__(self):
        self.comments, self.pulls, self.requests = {}, [], []
        self.login, self.is_read_only = BOT, False
        # Answers to give first: a status, a body and headers.
        self.troubles = []
        self.before_write = lambda: None
        self._ids = itertools.count(100)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/api/v3"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, login, body):
        number = next(self._ids)
        self.comments[number] = {"id": number, "user": login and {"login": login}, "body": body}
        return self.comments[number]

    @property
    def comment(self):
        (ours,) = (c for c in self.comments.values() if c["user"] == {"login": self.login})
        return ours["body"]

    def _answer(self, method, path, query, body):
        if self.troubles:
            return self.troubles.pop(0)
        refusal = 403, {"message": "Resource not accessible by integration"}, {}
        if path == "/api/graphql":
            return 200, {"data": {"viewer": {"login": self.login}}}, {}
        if path == "/api/v3/user":
            return refusal if self.login.endswith("[bot]") else (200, {"login": self.login}, {})
        route = path.removeprefix(f"/api/v3/repos/{REPOSITORY}")
        if (method, route) == ("GET", "/pulls"):
            return 200, [each for each in self.pulls if each["head"]["label"] == query["head"]], {}
        if (method, route) == ("GET", "/issues/7/comments"):
            return self._page(route, list(self.comments.values()), query)
        if self.is_read_only:
            return refusal
        if len(body.get("body", "")) > 65_536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}, {}
        self.before_write()
        if (method, route) == ("POST", "/issues/7/comments"):
            return 201, self.add(self.login, body["body"]), {}
        match = re.fullmatch(r"/issues/comments/(\d+)", route)
        if not match or int(match[1]) not in self.comments:
            return 404, {"message": "Not Found"}, {}
        if method == "DELETE":
            return 200, self.comments.pop(int(match[1])), {}
        self.comments[int(match[1])].update(body)
        return 200, self.comments[int(match[1])], {}

    def _page(self, route, items, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f"{self.url}/repos/{REPOSITORY}{route}?per_page={size}&page={page + 1}"
        links = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return 200, items[(page - 1) * size : page * size], links

    def _handler(github):
        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                url = urlsplit(self.path)
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
                github.requests.append((self.command, url.path))
                status, body, headers = 401, {"message": "Bad credentials"}, {}
                if self.headers["Authorization"] == f"Bearer {TOKEN}":
                    query = dict(parse_qsl(url.query))
                    status, body, headers = github._answer(self.command, url.path, query, sent)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_GET = do_POST = do_PATCH = do_DELETE = serve

            def log_message(self, *_):
                pass

        return Handler
