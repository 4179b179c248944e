"""RunPod's REST API, version 2."""

import json
import shlex
import time
from urllib.parse import urljoin

from pydantic import AliasPath, BaseModel, Field

from gpuci.config.clouds import RunPodTarget
from gpuci.errors import MachineLost
from gpuci.provider_specs import CUDA_VERSION
from gpuci.providers.clouds.api import HttpCloud, HttpRejection
from gpuci.providers.clouds.cloud import NoCapacity, Offer, parse
from gpuci.providers.clouds.login import RentedMachine, log_in, timer_script
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, State

# An SSH login lacks the container's variables, which RunPod's images save here.
_ENVIRONMENT = "[ ! -r /etc/rp_environment ] || . /etc/rp_environment; "
_SMALLEST_VOLUME_GB = 10


class _Gpu(BaseModel):
    id: str
    memory: float | None = None
    secure: bool = True
    community: bool = True
    price: dict[str, float | None]
    availability: str | None = None


class _Catalog(BaseModel):
    gpus: list[_Gpu]


class _Address(BaseModel):
    host: str
    port: int
    username: str = "root"


class _Pod(BaseModel):
    id: str
    name: str | None = None
    status: str = ""
    cost: float | None = None
    address: _Address | None = Field(None, validation_alias=AliasPath("ssh", "direct"))


class _Paging(BaseModel):
    hasNextPage: bool = False
    nextCursor: str | None = None


class _Pods(BaseModel):
    pods: list[_Pod]
    pagination: _Paging | None = None

    def next_query(self) -> dict[str, str | None]:
        paging = self.pagination
        return {"cursor": paging.nextCursor} if paging and paging.hasNextPage else {}


class RunPod(HttpCloud):
    target: RunPodTarget
    default_url, url_variable = "https://api.runpod.io/v2", "GPUCI_RUNPOD_URL"
    _running_since: float | None = None

    async def catalog(self) -> list[Offer]:
        count, tier = self.target.gpu_count, self.target.cloud
        query = {"include": "AVAILABILITY", "product": "POD", "cloud": tier.upper(), **self._cuda}
        reply = await self.call("GET", "/catalog/gpus", None, count=count, **query)
        return [
            Offer(gpu.id, gpu.id, count, price * count, "", gpu.memory, gpu.availability != "NONE")
            for gpu in parse(_Catalog, reply).gpus
            if getattr(gpu, tier) and (price := gpu.price.get(tier))
        ]

    async def rent(self, lease: Lease, offer: Offer) -> str:
        target = self.target
        order: dict[str, object] = {
            "name": lease.name,
            "image": target.image or self.spec.image,
            "gpu": {"id": offer.id, "count": offer.count, **self._cuda},
            "cloud": target.cloud.upper(),
            "disk": target.disk_size,
            "ports": ["22/tcp"],
            "env": {"PUBLIC_KEY": self.public_key},
            "startSsh": True,
        }
        if target.volume_size:  # RunPod has deprecated these, and bills them on a stopped pod
            size = max(target.volume_size, _SMALLEST_VOLUME_GB)
            order["mounts"] = {"persistent": {"size": size, "path": "/workspace"}}
        try:
            return parse(_Pod, await self.call("POST", "/pods", order)).id
        except HttpRejection as error:
            # With no code to tell a full data centre by, RunPod says to try the next offer.
            raise (NoCapacity(str(error)) if error.status in (400, 403) else error) from None

    async def resources(self) -> list[Resource]:
        return [
            Resource(self.kind, pod.name or "", pod.id)
            async for page in self.pages("/pods", _Pods, _Pods.next_query)
            for pod in page.pods
            if pod.status != "TERMINATED"
        ]

    async def status(self, resource: Resource) -> State | None:
        reply = await self.call_if_exists("GET", f"/pods/{resource.id}")
        if not reply or (pod := parse(_Pod, reply)).status == "TERMINATED":
            return None
        status, address = pod.status.lower(), pod.address
        if status in ("exited", "error"):
            return State(status, problem=MachineLost(f"RunPod says {pod.status}"))
        if status != "running":
            return State(status, price=pod.cost)
        if not address:
            return State("waiting for its address", problem=self._why_no_address(), price=pod.cost)
        host, port, user = address.host, address.port, address.username
        return State(status, is_ready=True, price=pod.cost, host=host, port=port, user=user)

    async def connect(self, lease: Lease, resource: Resource, state: State) -> RentedMachine:
        arguments = shlex.join(["RUNPOD_API_KEY", *self._ways_to_end(resource)])
        timer = timer_script(self.target.python, lease.seconds_left, _ENVIRONMENT, arguments)
        preamble = f"{_ENVIRONMENT}unset RUNPOD_API_KEY; "
        return await log_in(self, lease.name, state, first=timer, preamble=preamble)

    async def remove(self, resource: Resource) -> None:
        await self.call_if_exists("DELETE", f"/pods/{resource.id}")

    def _why_no_address(self) -> MachineLost | None:
        """Some Community hosts have no public address, and this API cannot exclude them."""
        self._running_since = self._running_since or time.monotonic()
        waited = time.monotonic() - self._running_since
        if self.target.cloud == "community" and waited > 2 * self.answer_seconds:
            return MachineLost("its host has no public address. With `cloud: secure`, all have one")
        return None

    def _ways_to_end(self, resource: Resource) -> list[str]:
        """For self_end.py. RunPod does not say which of these a pod's own key may use."""
        pod = f"{self.url}/pods/{resource.id}"
        mutation = f"mutation {{ podTerminate(input: {{podId: {json.dumps(resource.id)}}}) }}"
        return [
            *("DELETE", pod, ""),
            *("POST", urljoin(self.url, "graphql"), json.dumps({"query": mutation})),
            *("POST", f"{pod}/action", json.dumps({"action": "stop"})),
        ]

    @property
    def _cuda(self) -> dict[str, str]:
        return {} if self.target.image else {"minCudaVersion": CUDA_VERSION}
