"""Concurrency that leaves no task behind."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


@contextlib.asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """A TaskGroup that raises its first failure as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def gather(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    async with task_group() as group:
        tasks = [group.create_task(each) for each in work]
    return [task.result() for task in tasks]


async def unless(interruption: Coroutine[Any, Any, Any], work: Coroutine[Any, Any, Any]) -> bool:
    """Cancels the work if the interruption ends first. Returns whether the work was done."""
    async with task_group() as group:
        working, watching = group.create_task(work), group.create_task(interruption)
        working.add_done_callback(lambda _: watching.cancel())
        watching.add_done_callback(lambda _: working.cancelling() or working.cancel())
    return not working.cancelled()


class Changes:
    """Lets tasks wait for conditions. They wake in the order in which they began to wait."""

    def __init__(self) -> None:
        self._next = asyncio.Event()

    def announce(self) -> None:
        self._next.set()
        self._next.clear()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._next.wait()


class Shared:
    """Work that several jobs wait for. Each piece runs once, and outlasts any one of them."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Future[Any]] = {}
        self._values: dict[Hashable, Any] = {}

    def value(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._values:
            self._values[key] = make()
        value: T = self._values[key]
        return value

    def start(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> "asyncio.Future[T]":
        if key not in self._tasks:
            self._tasks[key] = asyncio.ensure_future(work())
        return self._tasks[key]

    def result(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        return asyncio.shield(self.start(key, work))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)


def run_until_interrupted(work: Coroutine[Any, Any, None]) -> bool:
    """Returns whether a signal cut the work short. Further signals let the clean-up finish."""

    async def main() -> bool:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(
                    number, lambda: task.cancelling() or task.cancel()
                )
        with contextlib.suppress(asyncio.CancelledError):
            await task
        return task.cancelled()

    return asyncio.run(main())
