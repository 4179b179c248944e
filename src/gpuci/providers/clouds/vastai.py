"""Vast.ai's API."""

import re
import shlex

from pydantic import BaseModel

from gpuci.config.clouds import VastTarget
from gpuci.devices.names import model_words
from gpuci.errors import MachineLost
from gpuci.provider_specs import CUDA_VERSION
from gpuci.providers.clouds.api import HttpCloud, HttpRejection
from gpuci.providers.clouds.cloud import NoCapacity, Offer, parse
from gpuci.providers.clouds.login import RentedMachine, log_in, timer_script
from gpuci.providers.errors import OutcomeUnknown
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, State
from gpuci.util.text import one_line

_MOST_OFFERS = 64
_OLDEST_FOR_OUR_IMAGE = 750
_ENDED = ("exited", "unknown", "offline", "stopped")
# An SSH login lacks the image's PATH, so the machine saves it as it starts.
_SAVED_PATH = "~/.gpuci-path"
# Its search takes only exact names, such as RTX 4090, Tesla T4 and A100 SXM4.
_SERIES = ("", "RTX ", "Tesla ", "Q RTX ", "GTX ", "Quadro ", "RX ", "Instinct")
_BOARDS = ("", " SXM", " SXM4", " PCIE", " NVL")
_EDITIONS = ("", " S", " WS", " Max-Q")
_OMITTED = r"[rg]tx|rx|\d+gb|hbm\w+|sxm\d?|blackwell"
_SPELLINGS = {
    r" TI SUPER": "S Ti",
    r"(?<=16\d0) SUPER| SERVER": " S",
    r" SUPER": "S",
    r" TI\b": " Ti",
    r" ADA": "Ada",
    r" D\b": "D",
    r" WORKSTATION": " WS",
    r" MAXQ": " Max-Q",
    r"(?<=PRO \d{4}) LAPTOP": " Mobile",
    r" LAPTOP": " laptop",
    r"A10G": "A10g",
}


class _Offer(BaseModel):
    id: int
    gpu_name: str
    num_gpus: int
    gpu_ram: float | None = None
    dph_total: float
    geolocation: str | None = None


class _Offers(BaseModel):
    offers: list[_Offer]


class _Created(BaseModel):
    new_contract: int | None = None
    success: bool
    msg: str | None = None


class _Port(BaseModel):
    HostPort: int


class _Named(BaseModel):
    id: int
    label: str | None = None


class _Instance(_Named):
    actual_status: str | None = None
    status_msg: str | None = None
    dph_total: float | None = None
    public_ipaddr: str | None = None
    ports: dict[str, list[_Port] | None] | None = None
    ssh_host: str | None = None
    ssh_port: int | None = None


class _One(BaseModel):
    instances: _Instance | None


class _Page(BaseModel):
    instances: list[_Named]
    next_token: str | None = None

    def next_query(self) -> dict[str, str | None]:
        return {"after_token": self.next_token}


class Vast(HttpCloud):
    target: VastTarget
    default_url, url_variable = "https://console.vast.ai/api", "GPUCI_VASTAI_URL"
    _has_our_key = False

    async def catalog(self) -> list[Offer]:
        target = self.target
        query = {
            "gpu_name": {"in": names_for(target.gpu)} if target.gpu else None,
            "num_gpus": {"eq": target.gpu_count},
            "gpu_ram": {"gte": target.min_gpu_ram * 1000} if target.min_gpu_ram else None,
            "cuda_max_good": None if target.image else {"gte": float(CUDA_VERSION)},
            "compute_cap": None if target.image else {"gte": _OLDEST_FOR_OUR_IMAGE},
            "disk_space": {"gte": target.disk_size},
            "allocated_storage": target.disk_size,
            **{name: {"eq": name != "rented"} for name in ("verified", "rentable", "rented")},
            "type": "on-demand",
            "order": [["dph_total", "asc"]],
            "limit": _MOST_OFFERS,
        }
        query = {name: value for name, value in query.items() if value is not None}
        found = parse(_Offers, await self.call("POST", "/v0/bundles/", query))
        return [_offer(each) for each in found.offers]

    async def rent(self, lease: Lease, offer: Offer) -> str:
        address = shlex.quote(f"{self.url}/v0/instances/") + '"$CONTAINER_ID"/'
        arguments = f"CONTAINER_API_KEY DELETE {address} ''"
        timer = timer_script(self.target.python, lease.seconds_left, "", arguments)
        order = {
            "client_id": "me",
            "label": lease.name,
            "image": self.target.image or self.spec.image,
            "disk": self.target.disk_size,
            "runtype": "ssh_direct",
            "cancel_unavail": True,
            "onstart": f'{timer}\ntouch ~/.no_auto_tmux\necho "$PATH" >{_SAVED_PATH}\n',
        }
        try:
            reply = parse(_Created, await self.call("PUT", f"/v0/asks/{offer.id}/", order))
        except HttpRejection as error:
            raise (NoCapacity(str(error)) if error.status in (404, 410) else error) from None
        if reply.new_contract:  # a failure can have one too
            return str(reply.new_contract)
        message = f"Vast.ai made no machine: {one_line(reply.msg or 'it gave no reason', 300)}"
        raise OutcomeUnknown(message) if reply.success else NoCapacity(message)

    async def resources(self) -> list[Resource]:
        return [
            Resource(self.kind, each.label or "", str(each.id))
            async for page in self.pages("/v1/instances/", _Page, _Page.next_query)
            for each in page.instances
        ]

    async def status(self, resource: Resource) -> State | None:
        reply = await self.call_if_exists("GET", f"/v0/instances/{resource.id}/")
        if not reply or not (found := parse(_One, reply).instances):
            return None
        status, price = found.actual_status or "starting", found.dph_total
        if status in _ENDED:
            detail = f" ({one_line(found.status_msg, 200)})" if found.status_msg else ""
            return State(status, problem=MachineLost(f"Vast.ai says {status}{detail}"))
        host, port = found.ssh_host, found.ssh_port
        if direct := (found.ports or {}).get("22/tcp"):
            host, port = found.public_ipaddr, direct[0].HostPort
        host = (host or "").strip()
        return State(status, status == "running", price=price, host=host, port=port, user="root")

    async def connect(self, lease: Lease, resource: Resource, state: State) -> RentedMachine:
        if not self._has_our_key:
            key = {"ssh_key": self.public_key}
            try:
                await self.call("POST", f"/v0/instances/{resource.id}/ssh/", key)
            except HttpRejection as error:
                if "already" not in str(error):  # from an attempt whose answer was lost
                    raise
            self._has_our_key = True
        started = f"test -s {_SAVED_PATH} || {{ echo it is still starting >&2; exit 1; }}"
        preamble = f"read -r PATH <{_SAVED_PATH}; "
        return await log_in(self, lease.name, state, first=started, preamble=preamble)

    async def remove(self, resource: Resource) -> None:
        await self.call_if_exists("DELETE", f"/v0/instances/{resource.id}/")


def _offer(found: _Offer) -> Offer:
    place, memory = (found.geolocation or "").strip(", "), found.gpu_ram and found.gpu_ram / 1024
    return Offer(str(found.id), found.gpu_name, found.num_gpus, found.dph_total, place, memory)


def names_for(gpu: str) -> list[str]:
    """Every name that Vast.ai may have for this GPU. Offers are compared exactly afterwards."""
    model = " ".join(word.upper() for word in model_words(gpu) if not re.fullmatch(_OMITTED, word))
    for ours, theirs in _SPELLINGS.items():
        model = re.sub(ours, theirs, model)
    endings = _EDITIONS if model.startswith("PRO ") else _BOARDS
    names = (series + model + ending for series in _SERIES for ending in endings)
    return list(dict.fromkeys([gpu.replace("_", " "), *names]))
