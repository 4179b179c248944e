"""What the clouds share: choosing among offers, and trying each in turn."""

import contextlib
import json
import math
import re
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from gpuci.config.clouds import CloudTarget
from gpuci.devices.names import model_words, names_offer
from gpuci.errors import TargetError
from gpuci.providers.errors import OutcomeUnknown, RequestRejected, retry
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, Provider
from gpuci.util.text import dollars, one_line

T = TypeVar("T")

_MOST_TRIES = 10
_MOST_NAMED = 12


class NoCapacity(RequestRejected):
    """Another offer may still be had."""


@dataclass(frozen=True)
class Offer:
    # With `place`, this identifies the offer to the provider.
    id: str
    gpu: str
    count: int
    # For the whole machine, in US dollars an hour.
    price: float | None
    place: str = ""
    memory_gb: float | None = None
    in_stock: bool = True

    @property
    def kind(self) -> str:
        return one_line(f"{self.count} x {self.gpu}" + (f" in {self.place}" if self.place else ""))

    def __str__(self) -> str:
        price = "an unknown price" if self.price is None else f"{dollars(self.price)} an hour"
        return f"{self.kind} at {price}"


class Cloud(Provider):
    target: CloudTarget
    lags = True

    @abstractmethod
    async def catalog(self) -> list[Offer]:
        """Lists the offers. It must fail if the credentials are wrong."""

    @abstractmethod
    async def rent(self, lease: Lease, offer: Offer) -> str:
        """Sends one request to create the machine, and returns its id."""

    async def prepare(self, lease: Lease) -> None:
        """Creates what the machine needs first, such as a key."""

    def is_wanted(self, offer: Offer) -> bool:
        has_memory = offer.memory_gb and "gb" not in offer.gpu.lower()
        name = f"{offer.gpu} {offer.memory_gb:.0f}GB" if has_memory else offer.gpu
        return offer.count == self.target.gpu_count and names_offer(self.target.gpu or "", name)

    def choose(self, catalog: list[Offer]) -> list[Offer]:
        """The offers that suit the target, cheapest first. If none does, raises with the reason."""
        target = self.target
        wanted = f"{target.gpu_count} x {target.gpu}" if target.gpu else "GPU"
        if not (suitable := sorted(filter(self.is_wanted, catalog), key=_price)):
            raise TargetError(f"{target.provider} offers no {self.describe(wanted, catalog)}")
        if not (offers := [each for each in suitable if each.in_stock]):
            raise TargetError(
                f"{target.provider} has no {suitable[0].kind} in stock. "
                "Try later, or choose another `gpu` or place"
            )
        if target.max_price is None and target.max_cost is None:
            return offers
        limit = math.inf if target.max_price is None else target.max_price
        if within := [each for each in offers if each.price is not None and _price(each) <= limit]:
            return within
        key = "max_cost" if target.max_price is None else "max_price"
        raise TargetError(f"no offer is within `{key}`. The cheapest is {offers[0]}")

    def describe(self, wanted: str, catalog: list[Offer]) -> str:
        """For an error: the GPU that is wanted, and the GPUs that are on offer."""
        names = list(dict.fromkeys(f"{each.count} x {each.gpu}" for each in catalog))
        more = " and more" if len(names) > _MOST_NAMED else ""
        others = f" It has {', '.join(names[:_MOST_NAMED])}{more}." if names else ""
        return f"{wanted}.{others} Check `gpu` and the target's other limits"

    async def create(self, lease: Lease) -> Resource:
        offers = self.choose(await retry(self.catalog))
        offers.sort(key=lambda offer: (offer in lease.usage.failed_offers, self._may_differ(offer)))
        await self.prepare(lease)
        for offer in (tried := offers[:_MOST_TRIES]):
            lease.usage.tell(f"renting {offer}")
            lease.offer = offer
            lease.start_meter(offer.kind, offer.price)
            try:
                return await lease.create(self.kind, partial(self.rent, lease, offer))
            except NoCapacity as error:
                lease.stop_meter(existed=False)
                lease.usage.tell(message := str(error))
        which = "its one offer" if len(tried) == 1 else f"any of {len(tried)} offers"
        raise TargetError(
            f"{self.target.provider} could not supply {which} ({message}). "
            "Try later, or choose another `gpu`"
        )

    def _may_differ(self, offer: Offer) -> bool:
        """An offer of a plain `H100` may be the PCIe card, which shows only once it is rented."""
        return _says_sxm(self.target.gpu or "") and not _says_sxm(offer.gpu)


def _says_sxm(name: str) -> bool:
    return any(word.startswith("sxm") for word in model_words(name))


def _price(offer: Offer) -> float:
    return math.inf if offer.price is None else round(offer.price, 4)


def parse(shape: type[T], reply: object) -> T:
    try:
        return TypeAdapter(shape).validate_python(reply)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the whole"
        message = f"the provider's answer is not as expected ({where}: {first['msg']})"
        raise OutcomeUnknown(message) from None


def json_in(output: str, shape: type[T]) -> T:
    """Reads the output of a cloud's command, which prints notices around its JSON."""
    for start in re.finditer(r"^([\[{]|null)", output, re.MULTILINE):
        with contextlib.suppress(ValueError):
            return parse(shape, json.JSONDecoder().raw_decode(output, start.start())[0])
    raise OutcomeUnknown("the provider's command printed no JSON. Update it")
