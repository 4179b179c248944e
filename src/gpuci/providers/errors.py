"""How a request to a provider can fail."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from gpuci.errors import TargetError

T = TypeVar("T")

_RETRY_PAUSES = (0.25, 1, 3)


class RequestRejected(TargetError):
    """The request has had no effect."""


class OutcomeUnknown(TargetError):
    """The request may have had its effect, or may still have it."""


class NotReachable(Exception):
    """The provider says that the machine is up, but logging in does not work yet."""


async def retry(request: Callable[[], Awaitable[T]]) -> T:
    """Repeats a request whose outcome is unknown. The request must be safe to repeat."""
    for pause in _RETRY_PAUSES:
        with suppress(OutcomeUnknown):
            return await request()
        await asyncio.sleep(pause)
    return await request()
