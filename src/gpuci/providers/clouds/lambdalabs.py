"""Lambda's API, version 1."""

import re
from collections.abc import Iterator
from typing import Generic, TypeVar

from pydantic import AliasPath, BaseModel, Field

from gpuci.config.clouds import LambdaTarget
from gpuci.errors import MachineLost
from gpuci.providers.clouds.api import HttpCloud, HttpRejection
from gpuci.providers.clouds.cloud import NoCapacity, Offer, parse
from gpuci.providers.clouds.login import RentedMachine, log_in, make_key
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, State

T = TypeVar("T")

_KEY = "SSH key"


class _Reply(BaseModel, Generic[T]):
    data: T
    page_token: str | None = None

    def next_query(self) -> dict[str, str | None]:
        return {"page_token": self.page_token}


class _Type(BaseModel):
    name: str
    price_cents_per_hour: int
    gpus: int = Field(validation_alias=AliasPath("specs", "gpus"))


class _Region(BaseModel):
    name: str


class _Stock(BaseModel):
    instance_type: _Type
    regions_with_capacity_available: list[_Region]


class _Named(BaseModel):
    id: str
    name: str | None = None
    status: str = ""


class _Instance(_Named):
    ip: str | None = None
    instance_type: _Type | None = None


class _Launched(BaseModel):
    instance_ids: list[str]


class Lambda(HttpCloud):
    target: LambdaTarget
    default_url, url_variable = "https://cloud.lambda.ai/api/v1", "GPUCI_LAMBDA_URL"

    async def catalog(self) -> list[Offer]:
        name = self.target.ssh_key_name
        if name and name not in [key.name for key in await self._list(_KEY, "/ssh-keys")]:
            raise RequestRejected(f"the account has no SSH key called {name}. Check `ssh_key_name`")
        stock = parse(_Reply[dict[str, _Stock]], await self.call("GET", "/instance-types")).data
        return [offer for each in stock.values() for offer in self._offers_of(each)]

    def is_wanted(self, offer: Offer) -> bool:
        wanted = (self.target.gpu or "").lower()
        return offer.id == wanted if re.match(r"gpu_\d+x_", wanted) else super().is_wanted(offer)

    def describe(self, wanted: str, catalog: list[Offer]) -> str:
        types = ", ".join(sorted({offer.id for offer in catalog}))
        return f"{self.target.gpu or wanted}. Give `gpu` one of its types: {types}"

    async def prepare(self, lease: Lease) -> None:
        if self.target.ssh_key_name:
            return
        key = {"name": lease.name, "public_key": await make_key(self)}

        async def register() -> str:
            return parse(_Reply[_Named], await self.call("POST", "/ssh-keys", key)).data.id

        await lease.create(_KEY, register)

    async def rent(self, lease: Lease, offer: Offer) -> str:
        order = {
            "name": lease.name,
            "instance_type_name": offer.id,
            "region_name": offer.place,
            "ssh_key_names": [self.target.ssh_key_name or lease.name],
        }
        try:
            reply = await self.call("POST", "/instance-operations/launch", order)
        except HttpRejection as error:
            is_full = "insufficient-capacity" in str(error)
            raise (NoCapacity(str(error)) if is_full else error) from None
        if not (ids := parse(_Reply[_Launched], reply).data.instance_ids):
            raise OutcomeUnknown("Lambda's answer names no machine")
        return ids[0]

    async def resources(self) -> list[Resource]:
        return [*await self._list(_KEY, "/ssh-keys"), *await self._list(self.kind, "/instances")]

    async def status(self, resource: Resource) -> State | None:
        if resource.kind == _KEY:
            return State("registered") if resource in await self._list(_KEY, "/ssh-keys") else None
        reply = await self.call_if_exists("GET", f"/instances/{resource.id}")
        if not reply or (found := parse(_Reply[_Instance], reply).data).status == "terminated":
            return None
        status, is_leaving = found.status, found.status == "terminating"
        if is_leaving or status in ("unhealthy", "preempted"):
            problem = MachineLost(f"Lambda says {status}")
            return State(status, is_leaving=is_leaving, problem=problem)
        price = found.instance_type.price_cents_per_hour / 100 if found.instance_type else None
        is_ready = status == "active"
        return State(status, is_ready, price=price, host=found.ip or "", port=22, user="ubuntu")

    async def connect(self, lease: Lease, resource: Resource, state: State) -> RentedMachine:
        return await log_in(self, lease.name, state)

    async def remove(self, resource: Resource) -> None:
        if resource.kind == _KEY:
            await self.call_if_exists("DELETE", f"/ssh-keys/{resource.id}")
        else:
            which = {"instance_ids": [resource.id]}
            await self.call_if_exists("POST", "/instance-operations/terminate", which)

    def _offers_of(self, stock: _Stock) -> Iterator[Offer]:
        kind, wanted = stock.instance_type, (self.target.region or "").lower()
        regions = [each.name for each in stock.regions_with_capacity_available]
        gpu, price = re.sub(r"^gpu_\d+x_", "", kind.name), kind.price_cents_per_hour / 100
        for region in [wanted] if wanted or not regions else regions:
            yield Offer(kind.name, gpu, kind.gpus, price, region, in_stock=region in regions)

    async def _list(self, kind: str, path: str) -> list[Resource]:
        return [
            Resource(kind, each.name or "", each.id)
            async for page in self.pages(path, _Reply[list[_Named]], _Reply.next_query)
            for each in page.data
            if each.status != "terminated"
        ]
