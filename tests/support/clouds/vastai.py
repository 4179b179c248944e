"""Vast.ai's API. Where its spec and its guides disagree, this follows the guides."""

import operator
import re
import secrets
from typing import ClassVar

from support.clouds.api import ApiCloud
from support.clouds.cloud import EarlyReply, Offer
from support.clouds.schema import NUMBER, PUBLIC_KEY, text
from support.clouds.server import Reply

OPERATORS = {
    "eq": operator.eq,
    "neq": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda value, choices: value in choices,
    "notin": lambda value, choices: value not in choices,
}
HOST = {
    "verified": True,
    "verification": "verified",
    "external": False,
    "datacenter": True,
    "reliability": 0.995,
    "duration": 2.5e6,
    "compute_cap": 900,
    "cpu_arch": "amd64",
    "cpu_cores": 32,
    "cpu_ram": 128_000,
    "direct_port_count": 12,
    "disk_space": 1000.0,
    "dlperf": 300.0,
    "gpu_arch": "nvidia",
    "inet_down": 2000.0,
    "inet_up": 2000.0,
}
CREATE = {
    "image!": text(1),
    "client_id": {"me"},
    "label": text(0, 1024),
    "disk": NUMBER,
    "runtype": re.compile(r"((args|(ssh|jupyter)(_proxy|_direct?)?)( |$))+"),
    "target_state": {"running"},
    "env": {str: str},
    "cancel_unavail": bool,
    "onstart": str,
    "python_utf8": bool,
    "lang_utf8": bool,
    "image_login": str,
}
SEARCH = {
    "limit": int,
    "type": {"ondemand", "on-demand", "bid", "reserved"},
    "allocated_storage": NUMBER,
}
LIST = {"limit": re.compile(r"\d+"), "after_token": str, "select_filters": str}
ERRORS = {401: "auth_error", 403: "auth_error", 404: "not_found", 500: "server_error"}
STATUSES = {"running": "running", "failed": "exited", "crashed": "offline", "stopped": "stopped"}


def _filters(example):
    """The shape of the filters on a record like this one."""
    kinds = {name: NUMBER if type(each) in NUMBER else type(each) for name, each in example.items()}
    return {
        name: {test: [kind] if test.endswith("in") else kind for test in OPERATORS}
        for name, kind in kinds.items()
    }


def _passes(record, filters):
    tests = [(name, *test) for name in filters if name in record for test in filters[name].items()]
    return all(OPERATORS[test](record[name], value) for name, test, value in tests)


def _proxy(machine):
    return f"127.0.2.{machine.slot}", 10000 + machine.slot * 2


def _hardware(offer):
    memory = offer.memory * 1024 - 12  # a card reports a little less than it is sold as
    return {
        "gpu_name": offer.gpu.replace("_", " "),
        "num_gpus": offer.count,
        "gpu_ram": memory,
        "gpu_total_ram": memory * offer.count,
        "cuda_max_good": float(offer.cuda),
        "machine_id": offer.id // 100,
    }


class Vast(ApiCloud):
    provider, gpu, user = "vastai", "H100_SXM", "root"
    key_variable, url_variable, prefix = "VASTAI_API_KEY", "GPUCI_VASTAI_URL", "/api"
    bad_key, other_steps = "Invalid user key", ("self-end",)
    endpoints: ClassVar = {
        "POST /v0/bundles/?": ("offers", "_search"),
        "PUT /v0/asks/{id}/?": ("create", "_create"),
        "POST /v0/instances/{id}/ssh/?": ("key", "_attach_key"),
        "GET /v0/instances/{id}/?": ("status", "_get"),
        "GET /v1/instances/?": ("list", "_list"),
        "DELETE /v0/instances/{id}/?": ("delete", "_destroy"),
        "PUT /v0/instances/{id}/?": ("delete", "_stop"),
    }
    # An offer is one slot on one host, so it is off the market while it is rented.
    exclusive_offers = True

    def default_offers(self):
        return [
            Offer("H100 SXM", 1, 2.0, region="US"),
            Offer("H100 SXM", 1, 3.0, region="SE"),
            Offer("RTX 4090", 1, 0.5, memory=24, region="US"),
            Offer("H100 SXM", 8, 24.0, region="US"),
        ]

    def new_id(self):
        return 10**8 + secrets.randbelow(10**8)

    def error(self, status, message, code=None):
        if status == 429:
            return Reply(429, "API requests too frequent")
        code = code or ERRORS.get(status, "invalid_args")
        return Reply(status, {"success": False, "error": code, "msg": message})

    def _is_free(self, offer):
        is_taken = any(machine.offer is offer for machine in self.alive())
        return offer.in_stock and not (is_taken and self.exclusive_offers)

    def _offer(self, offer):
        listing = {"id": offer.id, "dph_total": offer.price, "geolocation": offer.region}
        market = {"rentable": self._is_free(offer), "rented": False}
        return HOST | _hardware(offer) | listing | market

    def _search(self, request):
        filters = _filters(self._offer(Offer("")))
        query = self.parse(request.body, filters | SEARCH | {"order": [[str]]})
        records = [self._offer(offer) for offer in self.offers]
        # The default order is by a score, and not by price.
        found = [each for each in reversed(records) if _passes(each, query)]
        for pair in reversed(query.get("order", [])):
            if len(pair) != 2 or pair[0] not in filters or pair[1] not in ("asc", "desc"):
                raise self.malformed(f"cannot order by {pair}")
            found.sort(key=operator.itemgetter(pair[0]), reverse=pair[1] == "desc")
        return Reply(200, {"offers": found[: query.get("limit")]})

    def _create(self, request):
        order = self.parse(request.body, CREATE)
        offer = next((each for each in self.offers if str(each.id) == request.id), None)
        if not offer or not self._is_free(offer):
            message = f"error 404/3603: no_such_ask {request.id} is not available."
            return self.error(404, message, "invalid_args")
        if not offer.has_capacity:
            message = f"error 410/3907: no_such_ask {request.id} is no longer available."
            return self.error(410, message, "no_such_ask")
        machine = self.rent(order.get("label"), offer, order)
        runtype, (host, port) = order.get("runtype", "ssh"), _proxy(machine)
        if "_direc" not in runtype:
            machine.addresses.clear()
        if runtype != "args":
            machine.addresses.append((host, port + ("jupyter" in runtype)))
        variables = {
            name: each for name, each in order.get("env", {}).items() if name.isidentifier()
        }
        own = {"CONTAINER_ID": machine.id, "CONTAINER_API_KEY": machine.own_key}
        machine.boot_env, machine.boot_script = variables | own, order.get("onstart", "")
        return Reply(200, {"success": True, "new_contract": machine.id})

    def _attach_key(self, request):
        key = self.parse(request.body, {"ssh_key!": PUBLIC_KEY})["ssh_key"]
        self._machine(request).authorize(key)
        return Reply(200, {"success": True, "msg": "attached"})

    def _get(self, request):
        if machine := self.find(request.id):
            machine.poll()
        return Reply(200, {"instances": machine and self._instance(machine)})

    def listed(self, request):
        shape = _filters({"id": 0, "label": "", "actual_status": "", "gpu_name": ""})
        filters = self.parse(request.query.get("select_filters", "{}"), shape)
        return [each for each in super().listed(request) if _passes(self._instance(each), filters)]

    def _list(self, request):
        query = self.check(request.query, LIST)
        limit = self.check(int(query.get("limit", 25)), range(26)) or 5
        page, token = self.page(request, query.get("after_token"), limit)
        found = {"instances": [self._instance(each) for each in page], "instances_found": len(page)}
        return Reply(200, {"success": True, "next_token": token, **found})

    def _destroy(self, request):
        self._machine(request).end("gone")
        return Reply(200, {"success": True})

    def _stop(self, request):
        self.parse(request.body, {"state!": {"stopped"}})
        self._machine(request).end("stopped")
        return Reply(200, {"success": True})

    def _machine(self, request):
        if machine := self.find(request.id):
            return machine
        raise EarlyReply(self.error(404, "Instance not found"))

    def _instance(self, machine):
        runtype, (host, port) = machine.order.get("runtype", "ssh"), _proxy(machine)
        loading = "loading" if machine.boot == "never" and machine.polls > 1 else None
        instance = _hardware(machine.offer) | {
            "id": machine.id,
            "label": machine.name,
            "actual_status": STATUSES.get(machine.state, loading),
            "intended_status": "stopped" if machine.state == "stopped" else "running",
            "status_msg": "Error: the container did not start"
            if machine.state == "failed"
            else None,
            "image_uuid": machine.order.get("image"),
            "image_runtype": runtype,
            "dph_total": machine.price,
            "start_date": machine.created,
            "public_ipaddr": machine.host,
            # The proxy's address is known long before it leads anywhere.
            "ssh_host": host,
            "ssh_port": port,
        }
        if machine.state == "running" and "_direc" in runtype:
            instance["ports"] = {"22/tcp": [{"HostIp": "0.0.0.0", "HostPort": str(machine.port)}]}
        return instance
