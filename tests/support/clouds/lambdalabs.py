"""Lambda's Cloud API, v1. An offer is an instance type in one region."""

import math
import re
import time
from typing import ClassVar

from support.clouds.api import ApiCloud
from support.clouds.cloud import EarlyReply, Offer
from support.clouds.schema import PUBLIC_KEY, text
from support.clouds.server import Reply

LAUNCH = {
    "region_name!": str,
    "instance_type_name!": str,
    "ssh_key_names!": [str],
    "name": text(0, 64),
    "hostname": re.compile(r"[a-z0-9][a-z0-9-]{0,62}"),
    "file_system_names": [str],
    "firewall_rulesets": [{"id!": str}],
    "image": ({"id!": str}, {"family!": str}),
    "tags": [{"key!": re.compile(r"[a-z][a-z0-9:-]{1,54}"), "value!": text(0, 128)}],
    "user_data": str,
}
CODES = {
    400: "global/invalid-parameters",
    401: "global/invalid-api-key",
    403: "global/forbidden",
    404: "global/object-does-not-exist",
    429: "global/rate-limited",
    500: "global/unknown",
}
STATUSES = {
    "booting": "booting",
    "running": "active",
    "failed": "unhealthy",
    "crashed": "preempted",
    "deleting": "terminating",
    "gone": "terminated",
}
SECONDS_BETWEEN = {"requests": 1, "launches": 12}


def _data(value):
    return Reply(200, {"data": value})


def _region(offer):
    return {"name": offer.region, "description": offer.region.title()}


def _instance_type(offer, price):
    model, *form = offer.gpu.upper().split("_")[2:] or [offer.gpu]
    gpu = f"{model} ({' '.join([f'{offer.memory} GB', *form])})"
    return {
        "name": offer.gpu,
        "description": f"{offer.count}x {gpu}",
        "gpu_description": gpu,
        "price_cents_per_hour": round(price * 100),
        "specs": {"vcpus": 26, "memory_gib": 200, "storage_gib": 1024, "gpus": offer.count},
    }


class Lambda(ApiCloud):
    provider, gpu, ssh_port = "lambdalabs", "gpu_1x_h100_pcie", 22
    key_variable, url_variable, prefix = "LAMBDA_API_KEY", "GPUCI_LAMBDA_URL", "/api/v1"
    bad_key = "The API key is invalid."
    other_steps = ("key-list", "key-delete")
    endpoints: ClassVar = {
        "GET /instance-types": ("offers", "_types"),
        "POST /ssh-keys": ("key", "_add_key"),
        "GET /ssh-keys": ("key-list", "_list_keys"),
        "DELETE /ssh-keys/{id}": ("key-delete", "_delete_key"),
        "POST /instance-operations/launch": ("create", "_launch"),
        "GET /instances": ("list", "_list"),
        "GET /instances/{id}": ("status", "_get"),
        "POST /instance-operations/terminate": ("delete", "_terminate"),
    }

    def __init__(self, project):
        super().__init__(project)
        self.rate_limited, self._last = False, dict.fromkeys(SECONDS_BETWEEN, -math.inf)

    def default_offers(self):
        return [
            Offer(self.gpu, 1, 2.0, region="us-east-1"),
            Offer(self.gpu, 1, 2.0, region="us-west-1"),
            Offer("gpu_1x_a10", 1, 0.75, memory=24),
            Offer("gpu_8x_h100_sxm5", 8, 24.0),
        ]

    def error(self, status, message, code=None):
        return Reply(status, {"error": {"code": code or CODES[status], "message": message}})

    def admit(self, step, request):
        super().admit(step, request)
        now, limits = (
            time.monotonic(),
            ["requests", "launches"] if step == "create" else ["requests"],
        )
        wait = max(self._last[limit] + SECONDS_BETWEEN[limit] - now for limit in limits)
        if self.rate_limited and wait > 0:
            raise EarlyReply(self.too_many(math.ceil(wait)))
        self._last |= dict.fromkeys(limits, now)

    def _types(self, request):
        self.check(request.query, {})
        types = {}
        for offer in self.offers:
            new = {"instance_type": _instance_type(offer, offer.price)}
            entry = types.setdefault(offer.gpu, new | {"regions_with_capacity_available": []})
            if offer.in_stock:
                entry["regions_with_capacity_available"].append(_region(offer))
        return _data(types)

    def _add_key(self, request):
        key = self.parse(request.body, {"name!": text(1, 64), "public_key!": PUBLIC_KEY})
        if key["name"] in self.keys:
            return self.error(400, "Key name must be unique")
        return _data(self.add_ssh_key(**key))

    def _list_keys(self, request):
        return _data([] if request.fault == "empty" else list(self.keys.values()))

    def _delete_key(self, request):
        for name, key in self.keys.items():
            if key["id"] == request.id:
                del self.keys[name]
                return _data({})
        return self.error(404, "The SSH key was not found.", "global/not-found")

    def _launch(self, request):
        order = self.parse(request.body, LAUNCH)
        offers = [offer for offer in self.offers if offer.gpu == order["instance_type_name"]]
        if len(order["ssh_key_names"]) != 1:
            raise self.malformed("exactly one SSH key is needed")
        if not offers:
            raise self.malformed(f"no instance type {order['instance_type_name']}", 404)
        if not (key := self.keys.get(order["ssh_key_names"][0])):
            raise self.malformed(f"no SSH key {order['ssh_key_names'][0]}", 404)
        for offer in offers:
            if offer.region == order["region_name"] and offer.can_be_rented:
                machine = self.rent(order.get("name", ""), offer, order)
                machine.authorize(key["public_key"])
                return _data({"instance_ids": [machine.id]})
        code = "instance-operations/launch/insufficient-capacity"
        return self.error(400, "Not enough capacity.", code)

    def _list(self, request):
        self.check(request.query, {"cluster_id": str})
        return _data([self._instance(machine) for machine in self.listed(request)])

    def _get(self, request):
        if machine := self.find(request.id):
            machine.poll()
            return _data(self._instance(machine))
        return self.error(404, "The instance does not exist.")

    def _terminate(self, request):
        ids = self.parse(request.body, {"instance_ids!": [str]})["instance_ids"]
        machines = [self.find(each) for each in ids]
        if None in machines:
            return self.error(404, "The instance does not exist.")
        for machine in machines:
            machine.end("deleting")
        return _data({"terminated_instances": [self._instance(each) for each in machines]})

    def _instance(self, machine):
        optional = {
            "name": machine.name,
            "ip": machine.state not in ("booting", "failed") and machine.host,
            "tags": machine.order.get("tags"),
        }
        return {name: value for name, value in optional.items() if value} | {
            "id": machine.id,
            "status": STATUSES[machine.state],
            "ssh_key_names": machine.order.get("ssh_key_names", []),
            "file_system_names": [],
            "region": _region(machine.offer),
            "instance_type": _instance_type(machine.offer, machine.price),
        }
