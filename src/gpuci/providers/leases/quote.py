"""What a cloud target would get, found out without renting."""

import asyncio
from collections.abc import Iterable

from gpuci.config.clouds import CloudTarget
from gpuci.config.targets import Target
from gpuci.errors import TargetError
from gpuci.providers.clouds.cloud import Cloud
from gpuci.providers.leases.provider import persist
from gpuci.providers.registry import borrowed_site
from gpuci.results.quote import Quote


async def _quote(target: CloudTarget) -> Quote:
    found = Quote(target=target.name, provider=target.provider)
    try:
        async with borrowed_site(target) as cloud:
            assert isinstance(cloud, Cloud)
            catalog = await persist(cloud.catalog)
            found.is_logged_in = True
            offers = cloud.choose(catalog)
    except TargetError as error:
        found.problem = str(error)
        return found
    found.offers, found.cheapest = len(offers), str(offers[0])
    if offers[0].price is not None:
        whole = target.count * offers[0].price * target.time_limit / 3600
        found.cost_at_limit = whole if target.max_cost is None else min(whole, target.max_cost)
    return found


def rented(targets: Iterable[Target]) -> list[CloudTarget]:
    return [each for each in targets if isinstance(each, CloudTarget) and each.is_rented]


def get_quotes(targets: Iterable[CloudTarget]) -> list[Quote]:
    async def all_at_once() -> list[Quote]:
        return await asyncio.gather(*map(_quote, targets))

    return asyncio.run(all_at_once())
