"""The life of every allocation and rental: record it, create it, wait for it, and release it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from gpuci.config.clouds import CloudTarget
from gpuci.config.targets import LeasedTarget
from gpuci.errors import MachineLost, TargetError
from gpuci.providers.errors import NotReachable, OutcomeUnknown
from gpuci.providers.leases.ledger import Entry, Resource
from gpuci.providers.leases.provider import Lease, Provider, State, provider_for
from gpuci.providers.leases.reaper import reaper_for
from gpuci.providers.leases.release import NotReleased, release_abandoned, release_entry
from gpuci.providers.leases.usage import Usage
from gpuci.providers.transport import Transport
from gpuci.util.text import dollars
from gpuci.util.waiting import polls, to_the_end
from gpuci.worker.names import new_name

_EXPLAIN_SECONDS = 10


@contextlib.asynccontextmanager
async def leased_machine(target: LeasedTarget, usage: Usage) -> AsyncIterator[Transport]:
    expires = time.time() + target.wait_limit + target.time_limit
    entry = Entry.create(new_name(expires), target)
    with contextlib.ExitStack() as stack:
        stack.callback(entry.close)
        provider = provider_for(target, entry.private_folder)
        lease = Lease(provider, entry, expires, usage)
        dismiss_reaper = stack.enter_context(reaper_for(entry))
        releasing_abandoned = asyncio.create_task(release_abandoned(target, usage))

        async def release() -> None:
            await _release(provider, lease, entry)
            dismiss_reaper()
            await releasing_abandoned

        try:
            entry.record.settings |= await provider.pin()
            resource, transport = await _Startup(provider, lease).wait()
            try:
                yield transport
            except TargetError as error:
                raise await _explain_loss(provider, resource, error) from None
        except MachineLost as error:
            usage.failed_offers.add(lease.offer)
            raise MachineLost(f"{provider.kind} {lease.name} was lost: {error}") from None
        finally:
            await to_the_end(release())


class _Startup:
    def __init__(self, provider: Provider, lease: Lease) -> None:
        self._provider, self._lease, self._last_status = provider, lease, "not yet created"
        self._last_seen = 0.0

    async def wait(self) -> tuple[Resource, Transport]:
        provider, limit = self._provider, self._provider.target.wait_limit
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(limit):
                resource = await provider.create(self._lease)
                self._last_seen = time.monotonic()
                async for _ in polls():
                    try:
                        if transport := await self._try(resource):
                            return resource, transport
                    except (NotReachable, OutcomeUnknown) as error:
                        self._tell(resource, str(error))
        raise TargetError(
            f"no {provider.kind} was ready within {limit:g} s. It was last: {self._last_status}. "
            "Raise `wait_limit` to wait longer"
        )

    async def _try(self, resource: Resource) -> Transport | None:
        if not (state := await self._provider.status(resource)):
            missing_seconds = time.monotonic() - self._last_seen
            if self._provider.lags and missing_seconds < self._provider.answer_seconds:
                return None
            raise await _explain_loss(self._provider, resource, MachineLost("it is gone"))
        self._last_seen = time.monotonic()
        self._lease.note_seen(resource)
        self._check_price(state)
        if state.problem:
            raise state.problem
        if not state.is_ready:
            self._tell(resource, state.text)
            return None
        transport = await self._provider.connect(self._lease, resource, state)
        self._tell(resource, state.text)
        return transport

    def _check_price(self, state: State) -> None:
        machine, target = self._lease.machine, self._provider.target
        if machine and state.price and isinstance(target, CloudTarget):
            machine.price = state.price
            if target.max_price is not None and round(state.price, 4) > target.max_price:
                raise MachineLost(
                    f"it costs {dollars(state.price)} an hour after all, which is over `max_price`"
                )

    def _tell(self, resource: Resource, status: str) -> None:
        if status != self._last_status:
            self._last_status = self._lease.usage.last_status = status
            self._lease.usage.tell(f"{resource.kind} {resource.name}: {status}")


async def _explain_loss(provider: Provider, resource: Resource, error: TargetError) -> TargetError:
    """A broken connection gives no cause, but the provider may know one."""
    with contextlib.suppress(TargetError, TimeoutError):
        async with asyncio.timeout(_EXPLAIN_SECONDS):
            return await provider.why_lost(resource) or error
    return error


async def _release(provider: Provider, lease: Lease, entry: Entry) -> None:
    usage, machine, existed = lease.usage, lease.machine, True
    try:
        if entry.record.resources or entry.record.unanswered:
            usage.tell(f"releasing {lease.name}")
        removed = await release_entry(provider, entry)
        existed = any(resource.kind == provider.kind for resource in removed)
        if machine:
            machine.released = not entry.record.unanswered
        if entry.record.unanswered:
            usage.warn(
                f"{lease.name} was asked for, and has not shown up. "
                "If it still does, `gpuci gc --remove` removes it"
            )
    except NotReleased as error:
        (usage.warn if error.is_leaving else usage.fail_run)(str(error))
    finally:
        lease.stop_meter(existed)
        await provider.aclose()
