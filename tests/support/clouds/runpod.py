"""RunPod's REST API, v2, and one mutation of its GraphQL API."""

import re
import secrets
import time
from http import HTTPStatus
from typing import ClassVar

from support.clouds.api import ApiCloud
from support.clouds.cloud import EarlyReply, Offer
from support.clouds.schema import at_least, text
from support.clouds.server import Reply

CUDA, TIERS = re.compile(r"\d+\.\d+"), {"SECURE", "COMMUNITY"}
CATALOG = {
    "include": {"AVAILABILITY"},
    "product": {"POD", "CLUSTER", "SERVERLESS"},
    "count": re.compile(r"[1-9]\d*"),
    "cloud": TIERS,
    "countryCodes": re.compile(r"[A-Z]{2}(,[A-Z]{2})*"),
    "minCudaVersion": re.compile(r"\d+(\.\d+)?"),
}
LIST = {"includeClusterPods": {"true", "false"}, "cursor": str, "limit": re.compile(r"[1-9]\d*")}
POD = {
    "name!": text(1),
    "image!": text(1),
    "gpu!": {
        "id!": str,
        "count": at_least(1),
        "minCudaVersion": CUDA,
        "allowedCudaVersions": [CUDA],
    },
    "args": str,
    "cloud": TIERS,
    "dataCenterIds": [str],
    "disk": at_least(1),
    "env": {str: str},
    "globalNetworking": bool,
    "mounts": {"persistent": {"size!": at_least(10), "path!": str}},
    "ports": [re.compile(r"\d+/(tcp|http)")],
    "registry": (str, type(None)),
    "startJupyter": bool,
    "startSsh": bool,
}
NAMES = {"NVIDIA H100 80GB HBM3": "H100 SXM", "NVIDIA A100-SXM4-80GB": "A100 SXM"}
STATUSES = {"running": "RUNNING", "failed": "ERROR", "crashed": "EXITED", "stopped": "EXITED"}
NO_CAPACITY = "There are no longer any instances available with the requested specifications."
COMMUNITY_SHARE = 0.75
TERMINATE = re.compile(r'"mutation \{ podTerminate\(input: \{podId: \\"(\w+)\\"\}\) \}"')


def _has_cuda(offer, least):
    return [*map(int, offer.cuda.split("."))] >= [*map(int, (least or "0").split("."))]


class RunPod(ApiCloud):
    provider, gpu, user = "runpod", "H100", "root"
    key_variable, url_variable, prefix = "RUNPOD_API_KEY", "GPUCI_RUNPOD_URL", "/v2"
    bad_key, invalid_status = "invalid bearer token", 422
    steps, other_steps = ("offers", "create", "status", "list", "delete"), ("self-end",)
    endpoints: ClassVar = {
        "GET /catalog/gpus": ("offers", "_catalog"),
        "POST /pods": ("create", "_create"),
        "GET /pods": ("list", "_list"),
        "GET /pods/{id}": ("status", "_get"),
        "DELETE /pods/{id}": ("delete", "_delete"),
        "POST /pods/{id}/action": ("delete", "_act"),
        "POST /../graphql": ("delete", "_terminate"),
    }
    # What a pod's own key may do, which RunPod does not document.
    own_key_may = ("delete", "podTerminate", "stop")
    # How many of the next Community pods land on a host with no public address.
    private_hosts = 0

    def subject(self, request):
        found = TERMINATE.search(request.body)
        return found[1] if found else request.id

    def default_offers(self):
        return [
            Offer("NVIDIA H100 PCIe", 1, 2.0, region="US-KS-2"),
            Offer("NVIDIA H100 80GB HBM3", 1, 3.0, region="US-TX-3"),
            Offer("NVIDIA GeForce RTX 4090", 1, 0.5, memory=24, region="US-KS-2"),
            Offer("NVIDIA H100 80GB HBM3", 8, 24.0, region="US-TX-3"),
        ]

    def new_id(self):
        return secrets.token_hex(7)

    def error(self, status, detail):
        body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
        if status == 422:
            body |= {"detail": "Request validation failed.", "errors": detail.split("; ")}
        return Reply(status, body, {"Content-Type": "application/problem+json"})

    def _body(self, request, shape):
        if "json" not in request.headers.get("Content-Type", ""):
            raise self.malformed("the body is not application/json")
        return self.parse(request.body, shape)

    def _catalog(self, request):
        query = self.check(request.query, CATALOG)
        if query and not {"include", "product"} <= set(query):
            raise self.malformed("filters need both include and product")
        gpus = dict.fromkeys(offer.gpu for offer in self.offers)
        return Reply(200, {"gpus": [self._gpu_type(gpu, query) for gpu in gpus]})

    def _gpu_type(self, gpu, query):
        offers = [offer for offer in self.offers if offer.gpu == gpu]
        sized = [offer for offer in offers if offer.count == int(query.get("count", 1))]
        first, most = (sized or offers)[0], max(offer.count for offer in offers)
        price = first.price / first.count
        entry = {
            "id": gpu,
            "name": NAMES.get(gpu) or re.sub(r"^(NVIDIA|AMD) (GeForce |Instinct )?", "", gpu),
            "pool": None,
            "manufacturer": "AMD" if gpu.startswith("AMD") else "NVIDIA",
            "memory": first.memory,
            "secure": True,
            "community": True,
            "price": {"secure": price, "community": price * COMMUNITY_SHARE},
            "maxCount": {"secure": most, "community": most},
        }
        least = query.get("minCudaVersion")
        places = [offer.region for offer in sized if offer.in_stock and _has_cuda(offer, least)]
        if query:
            entry["availability"] = "LOW" if places else "NONE"
        if query and places:
            entry["dataCenters"] = [{"id": at, "name": at, "availability": "LOW"} for at in places]
            entry["cudaVersions"] = [{"version": first.cuda, "available": True}]
        return entry

    def _create(self, request):
        order = self._body(request, POD)
        gpu, places = order["gpu"], order.get("dataCenterIds")
        if gpu.get("minCudaVersion") and gpu.get("allowedCudaVersions"):
            raise self.malformed("minCudaVersion excludes allowedCudaVersions")
        if gpu["id"] not in {offer.gpu for offer in self.offers}:
            raise self.malformed(f"unknown GPU type {gpu['id']}")
        for offer in self.offers:
            if (
                (offer.gpu, offer.count) == (gpu["id"], gpu.get("count", 1))
                and offer.can_be_rented
                and offer.region in (places or [offer.region])
                and offer.cuda in (gpu.get("allowedCudaVersions") or [offer.cuda])
                and _has_cuda(offer, gpu.get("minCudaVersion"))
            ):
                return Reply(201, self._pod(self._start(offer, order)))
        return self.error(400, NO_CAPACITY)

    def _start(self, offer, order):
        machine = self.rent(order["name"], offer, order)
        machine.session_env = {"RUNPOD_POD_ID": machine.id, "RUNPOD_API_KEY": machine.own_key}
        machine.is_private = order.get("cloud") == "COMMUNITY" and self.private_hosts > 0
        self.private_hosts -= machine.is_private
        if order.get("cloud") == "COMMUNITY":
            machine.price *= COMMUNITY_SHARE
        # The image's start script asks only for the variable; the spec asks for the flag too.
        if order.get("startSsh"):
            machine.authorize(order.get("env", {}).get("PUBLIC_KEY", ""))
        return machine

    def _list(self, request):
        query = self.check(request.query, LIST)
        limit = self.check(int(query.get("limit", 1000)), range(1001))
        page, cursor = self.page(request, query.get("cursor"), limit)
        pods = [self._pod(machine, is_listed=True) for machine in page]
        paging = {"hasNextPage": bool(cursor), "nextCursor": cursor}
        return Reply(200, {"pods": pods, "pagination": paging})

    def _get(self, request):
        machine = self._machine(request)
        machine.poll()
        return Reply(200, self._pod(machine))

    def _delete(self, request):
        if request.sender and "delete" not in self.own_key_may:
            return self.error(403, "access denied")
        self._machine(request).end("gone")
        return Reply(204)

    def _terminate(self, request):
        self._body(request, {"query!": str})
        if "podTerminate" not in self.own_key_may:
            return Reply(200, {"errors": [{"message": "Unauthorized"}], "data": None})
        self.find(self.subject(request)).end("gone")
        return Reply(200, {"data": {"podTerminate": None}})

    def _act(self, request):
        action = self._body(request, {"action!": {"stop", "terminate"}})["action"]
        if action == "terminate":
            return self._delete(request)
        machine = self._machine(request)
        if machine.state not in ("booting", "running"):
            return self.error(409, "the pod cannot be stopped in its current status")
        machine.end("stopped")
        return Reply(200, self._pod(machine))

    def _machine(self, request):
        if machine := self.find(request.id):
            return machine
        raise EarlyReply(self.error(404, "pod not found"))

    def _pod(self, machine, is_listed=False):
        order, offer = machine.order, machine.offer
        # A pod runs for a moment before it has a public port.
        is_nearly_up = machine.polls and machine.boot == "normal"
        status = STATUSES.get(machine.state) or ("RUNNING" if is_nearly_up else "PROVISIONING")
        direct = None
        is_public = "22/tcp" in order.get("ports", []) and not machine.is_private
        if machine.state == "running" and is_public and not is_listed:
            direct = {"host": machine.host, "port": machine.port, "username": self.user}
            direct["command"] = f"ssh {self.user}@{machine.host} -p {machine.port}"
        created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(machine.created))
        kept = {"image": "", "args": "", "disk": 50, "ports": [], "env": {}, "cloud": "SECURE"}
        return {name: order.get(name, default) for name, default in kept.items()} | {
            "id": machine.id,
            "name": machine.name,
            "status": status,
            "gpu": {"id": offer.gpu, "count": offer.count},
            "mounts": order.get("mounts", {}),
            "dataCenterId": offer.region,
            "cudaVersion": offer.cuda,
            "ssh": {"proxy": None, "direct": direct},
            "cost": 0.0 if status == "EXITED" else machine.price,
            "createdAt": created,
            "startedAt": created if status == "RUNNING" else None,
        }
