"""Brev's command, as it behaves when its output is a pipe."""

import base64
import json
import re
import secrets
import time
from http import HTTPStatus
from typing import ClassVar

from support.clouds.cli import CliCloud, Exit, failed, printed
from support.clouds.cloud import EarlyReply, Offer
from support.clouds.machine import write_atomically

ISSUER = "https://login.nvidia.com"
NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}")
LOGGED_OUT = "You are currently logged out, would you like to log in? [Y/n]: "
STATUSES = {
    "booting": "DEPLOYING",
    "running": "RUNNING",
    "failed": "FAILURE",
    "crashed": "STOPPED",
    "deleting": "DELETING",
}
SSH_ENTRY = """\
Host {alias}
  Hostname {machine.host}
  Port {machine.port}
  User {user}
  IdentityFile "{key}"
  IdentitiesOnly yes
  UserKnownHostsFile /dev/null
  StrictHostKeyChecking no
  AddKeysToAgent yes
  ForwardAgent yes
  RequestTTY yes
  ControlMaster auto
  ControlPath ~/.ssh/brev-control-%C
  ControlPersist 10m
"""


def _jwt(claims):
    parts = [json.dumps(each).encode() for each in ({"alg": "RS256", "typ": "JWT"}, claims)]
    encoded = map(base64.urlsafe_b64encode, [*parts, secrets.token_bytes(32)])
    return b".".join(encoded).decode().replace("=", "")


def _claims(token):
    try:
        _, claims, _ = token.split(".")
        return json.loads(base64.urlsafe_b64decode(claims + "=="))
    except ValueError:
        return None


def _http_error(status):
    return f"https://brev.invalid/api {status} {HTTPStatus(status).phrase}"


def _not_created(lines):
    warning = "\nWarning: Only created 0/1 instances"
    return failed("\n".join([*lines, warning, "could only create 0/1 instances"]))


def _not_deleted(why):
    return failed(f"1 error occurred:\n\t* [error] \ndelete.deleteWorkspace\n: {why}\n\n")


class Brev(CliCloud):
    provider, gpu, command, key_variable = "brev", "H100", "brev", "BREV_TOKEN"
    steps, boot_polls, usage_code = ("offers", "key", "create", "list", "delete"), 2, 1
    commands: ClassVar = {
        "search": ("offers", "_search", ["--json", "-g --gpu-name="]),
        "create": ("create", "_create", ["name", "-t --type=", "-d --detached", "--jupyter=false"]),
        "ls": ("list", "_list", ["--json"]),
        "refresh": ("key", "_refresh", []),
        "delete": ("delete", "_delete", ["name"]),
    }

    def __init__(self, project):
        super().__init__(project)
        # The account takes all three kinds of credential.
        self.key = self.access_token = _jwt({"iss": ISSUER, "exp": int(time.time()) + 86400})
        self.refresh_token = f"{secrets.token_hex(16)}:{secrets.token_hex(8)}"
        self.api_key, self.org = f"bak-{secrets.token_hex(16)}", f"org-{secrets.token_hex(6)}"

    def default_offers(self):
        return [
            Offer("H100", 1, 2.0, vendor="hyperstack", instance_type="hyperstack_H100"),
            Offer("H100", 1, 3.0, vendor="gcp", instance_type="a3-highgpu-1g:nvidia-h100:1"),
            Offer("L40S", 1, 1.0, memory=48, vendor="aws", instance_type="g6e.xlarge"),
            Offer("H100", 8, 24.0, vendor="aws", instance_type="p5.48xlarge"),
        ]

    def new_id(self):
        return secrets.token_hex(5)

    def account_secrets(self):
        return [self.key, self.access_token, self.refresh_token, self.api_key]

    def log_in(self):
        self._save_login(self.project.base)

    def admit(self, step, call):
        file = call.home / ".brev/credentials.json"
        saved = json.loads(file.read_text()) if file.exists() else {}
        claims = _claims(saved.get("access_token", "")) or {}
        if saved.get("access_token") and not saved.get("api_key") and claims.get("iss") != ISSUER:
            call.noise += "no oauth found for token\n"
        super().admit(step, call)
        if step in ("create", "delete") and call.stdin_is_open_pipe:
            raise EarlyReply(None, "stdin is an open pipe, which brev reads to its end")
        if not getattr(call.options, "json", True):
            raise self.misused("the stand-in prints only JSON")
        if step == "key":
            call.noise += "refreshing brev...\n"
        # The catalog is public.
        if step != "offers" and self._token(call, saved, claims) not in self.account_secrets():
            raise EarlyReply(failed(_http_error(401)))

    def error_reply(self, step, status, call):
        why = _http_error(status)
        if step == "create" and status != 401:
            return _not_created([f"[Worker 1] {call.options.type} Failed: [error] \n: {why}"])
        return _not_deleted(why) if step == "delete" else failed(why)

    def _token(self, call, saved, claims):
        if key := saved.get("api_key"):
            if not saved.get("api_key_org_id"):
                raise EarlyReply(failed("api key auth requires an org id"))
            if saved["api_key_org_id"] != self.org:
                raise EarlyReply(failed(_http_error(403)))
            return key
        access, refresh = saved.get("access_token"), saved.get("refresh_token")
        is_fresh = claims and claims.get("exp", time.time()) >= time.time() - 1
        if access and (is_fresh or not refresh):
            return access
        if refresh and refresh.count(":") != 1:
            write_atomically(call.home / ".brev/.invalid-refresh-token", refresh)
            call.noise += "WARN: malformed refresh token, logging out\n"
        elif refresh in self.account_secrets():
            self._save_login(call.home)
            return self.access_token
        raise EarlyReply(failed("EOF", LOGGED_OUT))

    def _save_login(self, home):
        tokens = {"access_token": self.access_token, "refresh_token": self.refresh_token}
        write_atomically(home / ".brev/credentials.json", json.dumps(tokens))

    def _search(self, call):
        part = (call.options.gpu_name or "").lower()
        offers = [offer for offer in self.offers if offer.in_stock and part in offer.gpu.lower()]
        return printed([self._type(offer) for offer in sorted(offers, key=lambda o: o.price)])

    def _type(self, offer):
        return {
            "type": offer.instance_type,
            "cloud": offer.vendor,
            "provider": offer.vendor,
            "gpu_name": offer.gpu,
            "gpu_count": offer.count,
            "vram_per_gpu_gb": offer.memory,
            "total_vram_gb": offer.memory * offer.count,
            "arch": "x86_64",
            "boot_time_seconds": 180,
            # Go writes a whole number without its point.
            "price_per_hour": offer.price if offer.price % 1 else int(offer.price),
        }

    def _create(self, call):
        name, types = call.options.name, call.options.type
        if not NAME.fullmatch(name):
            raise self.misused("name must be 63 letters, digits, hyphens, underscores or dots")
        if not types:
            raise self.misused("the stand-in needs --type")
        offers = {offer.instance_type: offer for offer in self.offers}
        log = ["Attempting to create 1 instance(s) with 1 parallel attempts"]
        for kind in types.split(","):
            log.append(f"Trying {kind} for 1 instance(s)...")
            if kind not in offers:
                log.append(f'Skipping: instance type "{kind}" is not a recognized type')
                raise EarlyReply(_not_created(log), log[-1])
            if not offers[kind].can_be_rented:
                log.append(
                    f'Skipping: instance type "{kind}" is currently unavailable (no capacity)'
                )
            elif any(machine.name == name for machine in self.alive()):
                log.append(f"[Worker 1] {kind} Failed: duplicate workspace with name {name}")
                return _not_created([*log, f"\nError: workspace '{name}' already exists."])
            else:
                self.rent(name, offers[kind], vars(call.options))
                log.append(f"[Worker 1] {kind} Success! Created instance '{name}'\n")
                return Exit(0, f"{name}\n", "\n".join(log))
        return _not_created(log)

    def _list(self, call):
        return printed(
            {"workspaces": [self._workspace(each) for each in self.listed(call)] or None}
        )

    def _status(self, machine):
        # A machine runs for a while before its shell is ready.
        is_building = machine.state == "booting" and machine.boot == "normal" and machine.polls > 1
        return "RUNNING" if is_building else STATUSES[machine.state]

    def _workspace(self, machine):
        status, is_ready = self._status(machine), machine.state == "running"
        return {
            "name": machine.name,
            "id": machine.id,
            "status": status,
            "build_status": "COMPLETED" if is_ready else "BUILDING" if status == "RUNNING" else "",
            "shell_status": "READY" if is_ready else "NOT READY",
            "health_status": "HEALTHY" if is_ready else "UNAVAILABLE",
            "instance_type": machine.offer.instance_type,
            "instance_kind": "gpu",
            "gpu": machine.offer.gpu,
        }

    def _refresh(self, call):
        key, config = call.home / ".brev/brev.pem", call.home / ".brev/ssh_config"
        entries = [
            SSH_ENTRY.format(alias=alias, machine=machine, user=self.user, key=key)
            for machine in self.alive()
            if self._status(machine) == "RUNNING"
            for alias in (machine.name, f"{machine.name}-host")
        ]
        users = call.home / ".ssh/config"
        write_atomically(key, self.key_pair[1])
        write_atomically(config, "\n".join([f"# included in {users}", *entries]))
        include, old = f'Include "{config}"\n', users.read_text() if users.exists() else ""
        if include not in old:
            write_atomically(users, include + old)
        return Exit(0, "brev has been refreshed\n")

    def _delete(self, call):
        name = call.options.name
        for machine in self.alive():
            if name in (machine.name, machine.id):
                machine.end("deleting")
                return Exit(0, f"{name}\n")
        return _not_deleted(f"instance with id/name {name} not found")
