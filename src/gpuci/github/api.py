"""As much of GitHub's REST API as a comment needs."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import httpx

from gpuci import __version__
from gpuci.util.text import one_line

_REQUEST_SECONDS = 15
_UNEXPLAINED_LIMIT_SECONDS = 60
_MOST_PAGES = 100
_ACTIONS_BOT = "github-actions[bot]"


class Refused(Exception):
    """Asking again will not help."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class TryLater(Exception):
    def __init__(self, message: str, seconds: float = 0) -> None:
        """`seconds` is how long GitHub asks us to wait, if it does."""
        super().__init__(message)
        self.seconds = seconds


class Api:
    """Retries nothing. After a pause, the caller must read the comments again before it writes."""

    def __init__(self, url: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._client = httpx.Client(
            headers={
                "Authorization": f"Bearer {token}",
                "Accept": "application/vnd.github+json",
                "User-Agent": f"gpuci/{__version__}",
            },
            timeout=_REQUEST_SECONDS,
            follow_redirects=True,  # for a repository that was renamed
        )

    def close(self) -> None:
        self._client.close()

    def send(self, method: str, path: str, body: dict[str, str] | None = None) -> None:
        self._request(method, self._url + path, json=body)

    def create(self, path: str, body: dict[str, str]) -> Any:
        return _json(self._request("POST", self._url + path, json=body))

    def items(self, path: str, **query: str) -> Iterator[Any]:
        url = str(httpx.URL(self._url + path, params={**query, "per_page": "100"}))
        for _ in range(_MOST_PAGES):
            response = self._request("GET", url)
            yield from _json(response)
            if not (url := response.links.get("next", {}).get("url", "")):
                return
            if not url.startswith(f"{self._url}/"):
                raise Refused("the next page is at another address, which must not get the token")
        raise Refused(f"there are more than {_MOST_PAGES} pages")

    def login(self) -> str:
        """The token's owner. /user refuses an app's token, such as the one that a workflow gets."""
        with contextlib.suppress(Refused):
            return str(_json(self._request("GET", f"{self._url}/user"))["login"])
        with contextlib.suppress(Refused, KeyError, TypeError):
            url, query = f"{self._url.removesuffix('/v3')}/graphql", "{ viewer { login } }"
            reply = _json(self._request("POST", url, json={"query": query}))
            return str(reply["data"]["viewer"]["login"])
        return _ACTIONS_BOT

    def _request(self, method: str, url: str, json: object = None) -> httpx.Response:
        try:
            response = self._client.request(method, url, json=json)
        except (httpx.LocalProtocolError, httpx.UnsupportedProtocol, httpx.InvalidURL):
            # The error's own text would quote the token.
            raise Refused("the token or GITHUB_API_URL is malformed") from None
        except httpx.HTTPError as error:
            raise TryLater(f"GitHub could not be reached ({error})") from None
        if response.is_success:
            return response
        said = f"GitHub answered {response.status_code} ({_message(response)})"
        if (seconds := _asked_pause(response)) is not None:
            raise TryLater(said, seconds)
        raise TryLater(said) if response.is_server_error else Refused(said, response.status_code)


def _asked_pause(response: httpx.Response) -> float | None:
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if response.status_code not in (403, 429):
        return None
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    is_limit = response.status_code == 429 or "rate limit" in response.text.lower()
    return _UNEXPLAINED_LIMIT_SECONDS if is_limit else None


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise TryLater("GitHub's answer was not JSON") from None


def _message(response: httpx.Response) -> str:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return one_line(str(response.json()["message"]), 200)
    return response.reason_phrase
