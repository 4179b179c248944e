"""RunPod's REST API, version 2."""

import shlex

from pydantic import BaseModel

from gpuci.config.clouds import RunPodTarget
from gpuci.errors import MachineLost
from gpuci.providers import images
from gpuci.providers.clouds.api import HttpCloud, Rejected
from gpuci.providers.clouds.cloud import NoCapacity, Offer, parse
from gpuci.providers.clouds.login import Rented, log_in, make_key, timer_script
from gpuci.providers.lease import Lease
from gpuci.providers.site import State, Thing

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


class _Ssh(BaseModel):
    direct: _Address | None = None


class _Pod(BaseModel):
    id: str
    name: str | None = None
    status: str = ""
    cost: float | None = None
    ssh: _Ssh | None = None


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
    key_variables = ("RUNPOD_API_KEY",)

    async def catalog(self) -> list[Offer]:
        count, tier = self.target.gpu_count, self.target.cloud
        query = {"include": "AVAILABILITY", "product": "POD", "cloud": tier.upper(), **self._cuda}
        reply = await self.call("GET", "/catalog/gpus", None, count=count, **query)
        return [
            Offer(gpu.id, gpu.id, count, price * count, "", gpu.memory, gpu.availability != "NONE")
            for gpu in parse(_Catalog, reply).gpus
            if getattr(gpu, tier) and (price := gpu.price.get(tier))
        ]

    async def prepare(self, lease: Lease) -> None:
        self._public_key = await make_key(self)

    async def rent(self, lease: Lease, offer: Offer) -> str:
        target = self.target
        order = {
            "name": lease.name,
            "image": target.image or images.CUDA_ON_RUNPOD,
            "gpu": {"id": offer.id, "count": offer.count, **self._cuda},
            "cloud": target.cloud.upper(),
            "disk": target.disk_size,
            "ports": ["22/tcp"],
            "env": {"PUBLIC_KEY": self._public_key},
            "startSsh": True,
        }
        if target.volume_size:
            size = max(target.volume_size, _SMALLEST_VOLUME_GB)
            order["mounts"] = {"persistent": {"size": size, "path": "/workspace"}}
        try:
            return parse(_Pod, await self.call("POST", "/pods", order)).id
        except Rejected as error:
            # With no code to tell a full data centre by, RunPod says to try the next offer.
            raise (NoCapacity(str(error)) if error.status in (400, 403) else error) from None

    async def things(self) -> list[Thing]:
        return [
            Thing(self.kind, pod.name or "", pod.id)
            async for page in self.pages("/pods", _Pods, _Pods.next_query)
            for pod in page.pods
            if pod.status != "TERMINATED"
        ]

    async def look(self, thing: Thing) -> State | None:
        reply = await self.call_if_there("GET", f"/pods/{thing.id}")
        if not reply or (pod := parse(_Pod, reply)).status == "TERMINATED":
            return None
        status, address = pod.status.lower(), pod.ssh and pod.ssh.direct
        if status in ("exited", "error"):
            return State(status, problem=MachineLost(f"RunPod says {pod.status}"))
        if status != "running" or not address:
            text = "waiting for its address" if status == "running" else status
            return State(text, price=pod.cost)
        host, port, user = address.host, address.port, address.username
        return State(status, is_ready=True, price=pod.cost, host=host, port=port, user=user)

    async def enter(self, lease: Lease, thing: Thing, state: State) -> Rented:
        pod = f"{self.url}/pods/{thing.id}"
        arguments = shlex.join(["RUNPOD_API_KEY", pod, f"{pod}/action"])
        timer = timer_script(self.target.python, lease.seconds_left, _ENVIRONMENT, arguments)
        preamble = f"{_ENVIRONMENT}unset RUNPOD_API_KEY; "
        return await log_in(self, lease.name, state, first=timer, preamble=preamble)

    async def remove(self, thing: Thing) -> None:
        await self.call_if_there("DELETE", f"/pods/{thing.id}")

    @property
    def _cuda(self) -> dict[str, str]:
        return {} if self.target.image else {"minCudaVersion": images.CUDA_VERSION}
