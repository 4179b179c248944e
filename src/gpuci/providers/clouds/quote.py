"""What a cloud target would rent, for `check` and `plan`. Nothing is rented."""

import asyncio
from collections.abc import Iterable

from gpuci.config.clouds import CloudTarget
from gpuci.config.targets import Target
from gpuci.errors import TargetError
from gpuci.providers.clouds.cloud import Cloud
from gpuci.providers.errors import retry
from gpuci.providers.leases.provider import open_provider
from gpuci.results.model import Line, Record
from gpuci.util.tasks import gather


class Quote(Record):
    target: Line
    provider: Line
    is_logged_in: bool = False
    offers: int = 0
    cheapest: Line | None = None
    # In US dollars, if every machine were the cheapest and worked until its time limit.
    cost_at_limit: float | None = None
    problem: Line | None = None


async def _quote(target: CloudTarget) -> Quote:
    found = Quote(target=target.name, provider=target.provider)
    try:
        async with open_provider(target) as cloud:
            assert isinstance(cloud, Cloud)
            catalog = await retry(cloud.catalog)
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
    return asyncio.run(gather(map(_quote, targets)))
