"""The life of every allocation and rental: record it, create it, wait for it, and release it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from gpuci.config.clouds import CloudTarget
from gpuci.config.targets import LeasedTarget
from gpuci.errors import MachineLost, TargetError
from gpuci.providers.leases.abandoned import release_abandoned
from gpuci.providers.leases.lease import Lease
from gpuci.providers.leases.ledger import Entry
from gpuci.providers.leases.provider import NotYet, Site, State, Thing, Unclear
from gpuci.providers.leases.reaper import reaper_for
from gpuci.providers.leases.release import StillThere, release_entry
from gpuci.providers.leases.usage import Usage
from gpuci.providers.registry import site_for
from gpuci.providers.transport import Transport
from gpuci.util.text import dollars
from gpuci.util.waiting import polls, to_the_end
from gpuci.worker.names import new_name

_POST_MORTEM_SECONDS = 10


@contextlib.asynccontextmanager
async def hold(target: LeasedTarget, usage: Usage) -> AsyncIterator[Transport]:
    expires = time.time() + target.wait_limit + target.time_limit
    entry = Entry.create(new_name(expires), target)
    with contextlib.ExitStack() as stack:
        stack.callback(entry.close)
        site = site_for(target, entry.private_folder)
        lease = Lease(site, entry, expires, usage)
        dismiss_reaper = stack.enter_context(reaper_for(entry))
        sweeping = asyncio.create_task(release_abandoned(target, usage))

        async def give_back() -> None:
            await _give_back(site, lease, entry)
            dismiss_reaper()
            await sweeping

        try:
            entry.record.settings |= await site.pin()
            thing, transport = await _Arrival(site, lease).wait()
            try:
                yield transport
            except TargetError as error:
                raise await _post_mortem(site, thing, error) from None
        except MachineLost as error:
            usage.shunned.add(lease.offer)
            raise MachineLost(f"{site.kind} {lease.name} was lost: {error}") from None
        finally:
            await to_the_end(give_back())


class _Arrival:
    def __init__(self, site: Site, lease: Lease) -> None:
        self._site, self._lease, self._news = site, lease, "not yet created"
        self._last_seen = 0.0

    async def wait(self) -> tuple[Thing, Transport]:
        site, limit = self._site, self._site.target.wait_limit
        try:
            async with asyncio.timeout(limit):
                thing = await site.create(self._lease)
                self._last_seen = time.monotonic()
                async for _ in polls():
                    try:
                        if transport := await self._try(thing):
                            return thing, transport
                    except (NotYet, Unclear) as error:
                        self._tell(thing, str(error))
        except TimeoutError:
            pass
        raise TargetError(
            f"no {site.kind} was ready within {limit:g} s. It was last: {self._news}. "
            "Raise `wait_limit` to wait longer"
        )

    async def _try(self, thing: Thing) -> Transport | None:
        if not (state := await self._site.look(thing)):
            if time.monotonic() - self._last_seen < self._site.lag_seconds:
                return None
            raise await _post_mortem(self._site, thing, MachineLost("it is gone"))
        self._last_seen = time.monotonic()
        self._lease.note_seen(thing)
        self._check_price(state)
        if state.problem:
            raise state.problem
        if not state.is_ready:
            self._tell(thing, state.text)
            return None
        transport = await self._site.enter(self._lease, thing, state)
        self._tell(thing, state.text)
        return transport

    def _check_price(self, state: State) -> None:
        machine, target = self._lease.machine, self._site.target
        if machine and state.price and isinstance(target, CloudTarget):
            machine.price = state.price
            if target.max_price is not None and round(state.price, 4) > target.max_price:
                raise MachineLost(
                    f"it costs {dollars(state.price)} an hour after all, which is over `max_price`"
                )

    def _tell(self, thing: Thing, news: str) -> None:
        if news != self._news:
            self._news = self._lease.usage.news = news
            self._lease.usage.tell(f"{thing.kind} {thing.name}: {news}")


async def _post_mortem(site: Site, thing: Thing, error: TargetError) -> TargetError:
    """A connection only breaks. The site may know why."""
    with contextlib.suppress(TargetError, TimeoutError):
        async with asyncio.timeout(_POST_MORTEM_SECONDS):
            return await site.why_lost(thing) or error
    return error


async def _give_back(site: Site, lease: Lease, entry: Entry) -> None:
    usage, machine, existed = lease.usage, lease.machine, True
    try:
        if entry.record.things or entry.record.unanswered:
            usage.tell(f"releasing {lease.name}")
        removed = await release_entry(site, entry)
        existed = any(thing.kind == site.kind for thing in removed)
        if machine:
            machine.released = not entry.record.unanswered
        if entry.record.unanswered:
            usage.warn(
                f"{lease.name} was asked for, and has not shown up. "
                "If it still does, `gpuci gc --remove` removes it"
            )
    except StillThere as error:
        (usage.warn if error.is_leaving else usage.fail_run)(str(error))
    finally:
        lease.stop_meter(existed)
        await site.close()
