"""A cloud's HTTP API. A request is sent again only after a rate limit has rejected it."""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import httpx

from gpuci import __version__
from gpuci.config.clouds import CloudTarget
from gpuci.providers.clouds.cloud import Cloud, parse
from gpuci.providers.clouds.login import make_key
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.providers.leases.provider import Lease
from gpuci.util.text import one_line

T = TypeVar("T")

_MOST_PAGES = 1_000


class HttpRejection(RequestRejected):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NotSent(RequestRejected, OutcomeUnknown):
    """The request never reached the provider, so it had no effect and is worth a retry."""


class HttpCloud(Cloud):
    default_url: ClassVar[str]
    # Not a config key, since a change to the config could then send the key elsewhere.
    url_variable: ClassVar[str]
    # By URL. A rate limit applies to the account, so all of a run's machines share it.
    _not_before: ClassVar[dict[str, float]] = {}

    def __init__(self, target: CloudTarget, folder: Path) -> None:
        super().__init__(target, folder)
        self.url = (os.environ.get(self.url_variable) or self.default_url).rstrip("/")
        keys = {name: os.environ.get(name, "").strip() for name in self.spec.credentials}
        name = next(filter(keys.get, keys), self.spec.credentials[0])
        self._variable, self._key = name, keys[name]
        if not self._key:
            raise RequestRejected(f"{name} is not set. Set it to an API key of {target.provider}")
        if not re.fullmatch("[!-~]+", self._key):
            raise RequestRejected(f"{name} holds more than a key. Set it to the key alone")
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}", "User-Agent": f"gpuci/{__version__}"},
            timeout=self.answer_seconds,
        )

    async def prepare(self, lease: Lease) -> None:
        self.public_key = await make_key(self)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def call(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        give_up, pause = time.monotonic() + self.release_seconds, 1.0
        while (response := await self._send(method, path, body, query)).status_code == 429:
            asked = response.headers.get("retry-after", "")
            due = time.monotonic() + (int(asked) if asked.isdecimal() else pause)
            if due > give_up or "quota_exceeded" in response.text:
                raise RequestRejected(f"{self._describe(response)}. Try later")
            self._not_before[self.url], pause = due, min(2 * pause, 15)
        if response.is_server_error or response.status_code == 408:
            raise OutcomeUnknown(self._describe(response))
        if not response.is_success:
            is_key = response.status_code == 401 or "Invalid user key" in response.text
            fix = f". Check {self._variable}" if is_key else ""
            status = 401 if is_key else response.status_code
            raise HttpRejection(self._describe(response) + fix, status)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise OutcomeUnknown(f"{self.target.provider}'s answer was not JSON") from None

    async def call_if_exists(self, method: str, path: str, body: object = None) -> Any:
        """None if the resource does not exist."""
        try:
            return await self.call(method, path, body)
        except HttpRejection as error:
            if error.status == 404 or "no_such_instance" in str(error):
                return None
            raise

    async def pages(
        self, path: str, shape: type[T], next_query: Callable[[T], Mapping[str, str | None]]
    ) -> AsyncIterator[T]:
        query = dict[str, str]()
        for _ in range(_MOST_PAGES):
            yield (page := parse(shape, await self.call("GET", path, None, **query)))
            if not (query := {name: value for name, value in next_query(page).items() if value}):
                return
        raise OutcomeUnknown(f"{self.target.provider}'s list has no end")

    async def _send(
        self, method: str, path: str, body: object, query: Mapping[str, str | int]
    ) -> httpx.Response:
        await asyncio.sleep(self._not_before.get(self.url, 0) - time.monotonic())
        provider, limit = self.target.provider, self.answer_seconds
        try:
            return await self._client.request(method, self.url + path, json=body, params=query)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise RequestRejected(f"{self.url_variable} is not an https:// address") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise NotSent(f"{provider} could not be reached ({error!r})") from None
        except httpx.TimeoutException:
            raise OutcomeUnknown(f"{provider} did not answer in {limit:g} s") from None
        except httpx.HTTPError as error:
            raise OutcomeUnknown(f"the connection to {provider} broke ({error})") from None

    def _describe(self, response: httpx.Response) -> str:
        text = response.text
        with contextlib.suppress(ValueError):
            text = "; ".join(dict.fromkeys(_explanations(response.json())))
        text = one_line(text.replace(self._key, "***"), 300).rstrip(".") or response.reason_phrase
        return f"{self.target.provider} answered {response.status_code}: {text}"


def _explanations(value: object) -> list[str]:
    """The messages in an error's body, in any provider's format."""
    if isinstance(value, dict):
        keys = ("error", "code", "message", "msg", "detail", "suggestion", "errors")
        value = [value.get(key) for key in keys]
    if isinstance(value, list):
        return [text for each in value for text in _explanations(each)]
    return [value] if isinstance(value, str) and value else []
