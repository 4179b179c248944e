"""A cloud that is reached over HTTP."""

import json
import re
import time
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from support.clouds.cloud import Cloud, EarlyReply
from support.clouds.schema import problems


@dataclass
class Request:
    text: str
    headers: object
    query: dict
    body: str
    # The machine whose own key was sent in place of the account's.
    sender: object = None
    id: str | None = None
    fault: object = None


class ApiCloud(Cloud):
    """`endpoints` maps a method and a path to a step and the name of its handler."""

    steps = ("offers", "key", "create", "status", "list", "delete")
    invalid_status = 400

    def __init__(self, project):
        super().__init__(project)
        self._not_before = {}

    def connect(self, port):
        self.url = self.project.env[self.url_variable] = f"http://127.0.0.1:{port}{self.prefix}"

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(f"{method} {target} {body}".strip(), headers, query, body)
        step, handler, request.id = self._route(method, url.path)
        if "self-end" in self.other_steps:
            senders = (each for each in self.alive() if self._has_key(request, each.own_key))
            request.sender = next(senders, None)
        return self.perform(
            "self-end" if request.sender else step, request, lambda: handler(request)
        )

    def admit(self, step, request):
        agent = request.headers["User-Agent"]
        if not agent or agent.startswith("Python-urllib"):
            raise EarlyReply(self.error(403, "blocked"), "no User-Agent of its own")
        if request.sender and self.subject(request) != str(request.sender.id):
            raise EarlyReply(self.error(403, "access denied"), "a machine's key was used beyond it")
        if not request.sender and not self._has_key(request, self.key):
            raise EarlyReply(self.error_reply(step, 401, request))
        if time.monotonic() < self._not_before.get(step, 0):
            violation = not self.has_many_clients and "sent before Retry-After had passed"
            raise EarlyReply(self.too_many(1), violation)

    def subject(self, request):
        """The id of the machine that a request is about."""
        return request.id

    def error_reply(self, step, status, request):
        if status == 429:
            self._not_before[step] = time.monotonic() + 1
            return self.too_many(1)
        return self.error(status, self.bad_key if status == 401 else "internal server error")

    def too_many(self, seconds):
        reply = self.error(429, "rate limit exceeded")
        reply.headers["Retry-After"] = seconds
        return reply

    def malformed(self, why, status=400):
        return EarlyReply(self.error(status, why), why)

    def check(self, value, shape):
        if found := problems(value, shape):
            raise self.malformed("; ".join(found), self.invalid_status)
        return value

    def parse(self, text, shape):
        try:
            return self.check(json.loads(text), shape)
        except ValueError:
            raise self.malformed(f"{text!r} is not JSON") from None

    def page(self, request, after, limit):
        """Returns a page of machines, and the id that the next one comes after."""
        ids = [str(machine.id) for machine in self.machines]
        if after is not None and after not in ids:
            raise self.malformed(f"{after!r} is not a cursor")
        later = self.machines[ids.index(after) + 1 :] if after else self.machines
        found = [each for each in self.listed(request) if each in later]
        page = found[: min(limit, self.page_size)]
        return page, str(page[-1].id) if len(page) < len(found) else None

    def _has_key(self, request, key):
        return request.headers["Authorization"] == f"Bearer {key}"

    def _route(self, method, path):
        for endpoint, (step, name) in self.endpoints.items():
            pattern = endpoint.replace(" ", f" {self.prefix}").replace("{id}", "([^/]+)")
            pattern = pattern.replace(f"{self.prefix}/..", "")
            if found := re.fullmatch(pattern, f"{method} {path}"):
                return step, getattr(self, name), found[1] if found.groups() else None
        return "unknown", self._unknown, None

    def _unknown(self, request):
        raise self.malformed(f"no such endpoint: {request.text}", 404)
