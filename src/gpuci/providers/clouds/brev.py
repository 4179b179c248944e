"""Brev, through its command."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, RootModel, ValidationError

from gpuci.config.clouds import BrevTarget
from gpuci.errors import MachineLost, TargetError
from gpuci.providers.clouds.cloud import Cloud, NoCapacity, Offer, json_in
from gpuci.providers.clouds.login import RentedMachine, log_in
from gpuci.providers.commands import CommandResult, run_command
from gpuci.providers.errors import OutcomeUnknown, RequestRejected, retry
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, State

_INSTALL = "Install Brev's CLI, from https://github.com/brevdev/brev-cli."
_NOT_LOGGED_IN = re.compile(r"logged out|\b40[13] [A-Z]|requires an org id")
_NOTHING_MADE = re.compile(r"\(no capacity\)|not a recognized type")


class _Type(BaseModel):
    type: str
    cloud: str = ""
    gpu_name: str
    gpu_count: int
    vram_per_gpu_gb: float | None = None
    price_per_hour: float | None = None

    @property
    def offer(self) -> Offer:
        price, memory = self.price_per_hour or None, self.vram_per_gpu_gb
        return Offer(self.type, self.gpu_name, self.gpu_count, price, self.cloud, memory)


class _Workspace(BaseModel):
    name: str
    status: str
    shell_status: str = ""


class _Organisation(BaseModel):
    name: str


class _Listing(BaseModel):
    workspaces: list[_Workspace] | None


class Brev(Cloud):
    target: BrevTarget

    def __init__(self, target: BrevTarget, folder: Path) -> None:
        super().__init__(target, folder)
        self._home = Path.home()
        self._token = next(filter(None, map(os.environ.get, self.spec.credentials)), "").strip()
        if self._token:
            # `brev login` takes it only as an argument, and would replace the user's own login.
            self._home = folder / "home"
            (self._home / ".brev").mkdir(parents=True, exist_ok=True)
            (self._home / ".brev/credentials.json").write_text(json.dumps(_login(self._token)))
        self._organisation: str | None = None

    async def catalog(self) -> list[Offer]:
        await self._workspaces()  # since a search needs no login
        found = json_in(await self._run("search", "--json"), RootModel[list[_Type] | None])
        return [each.offer for each in found.root or ()]

    async def create(self, lease: Lease) -> Resource:
        if not (name := self.target.instance_name):
            return await super().create(lease)
        # The user's own machine is not in the ledger, so nothing will remove it.
        if (own := Resource(self.kind, name, name)) not in await retry(self.resources):
            raise TargetError(f"`brev ls` shows no machine called {name}. Check `instance_name`")
        lease.name = name
        return own

    async def rent(self, lease: Lease, offer: Offer) -> str:
        await self._run("create", lease.name, f"--type={offer.id}", "--detached", "--jupyter=false")
        return lease.name

    async def resources(self) -> list[Resource]:
        return [Resource(self.kind, each.name, each.name) for each in await self._workspaces()]

    async def status(self, resource: Resource) -> State | None:
        namesakes = (each for each in await self._workspaces() if each.name == resource.name)
        if not (found := next(namesakes, None)):
            return None
        status, is_leaving = found.status.lower(), found.status == "DELETING"
        if self.target.instance_name and status in ("stopped", "stopping"):
            fix = f"Start it with `brev start {resource.name}`"
            return State(status, problem=TargetError(f"{resource.name} is {status}. {fix}"))
        if is_leaving or status in ("failure", "stopped", "stopping"):
            problem = MachineLost(f"Brev says {found.status}")
            return State(status, is_leaving=is_leaving, problem=problem)
        is_ready = found.shell_status == "READY"
        text = "setting up" if status == "running" and not is_ready else status
        return State(text, is_ready, host=resource.name)

    async def connect(self, lease: Lease, resource: Resource, state: State) -> RentedMachine:
        await self._run("refresh")
        return await log_in(self, resource.name, state, config=self._home / ".brev/ssh_config")

    async def remove(self, resource: Resource) -> None:
        await self._run("delete", resource.id, unless=f"{resource.id} not found")

    async def _workspaces(self) -> list[_Workspace]:
        return json_in(await self._run("ls", "--json"), _Listing).workspaces or []

    def _check_organisation(self) -> None:
        """Brev lists only the active organisation. In another one, the machine would seem gone."""
        with suppress(OSError, ValidationError):
            saved = (self._home / ".brev/active_org.json").read_bytes()
            active = _Organisation.model_validate_json(saved).name
            self._organisation = ours = self._organisation or active
            if active != ours:
                fix = f"Run `brev set {ours}`"
                raise RequestRejected(f"Brev's active organisation has changed. {fix}")

    async def _run(self, *arguments: str, unless: str | None = None) -> str:
        """Returns the output. A failure whose output holds `unless` counts as success."""
        self._check_organisation()
        env = {**os.environ, "HOME": str(self._home), "BREV_NO_ANALYTICS": "1"}
        command = ["brev", *arguments]
        done = await run_command(command, self.answer_seconds, env=env, install=_INSTALL)
        printed = done.output + done.errors
        if not done.code or (unless and unless in printed):
            return done.output
        errors = done.errors.replace(self._token, "***") if self._token else done.errors
        message = f"brev {arguments[0]} failed: {CommandResult(done.code, errors).message}"
        if _NOTHING_MADE.search(printed):
            raise NoCapacity("Brev has no capacity for it")
        # Every failure of the create call itself ends in these words, even one that made a machine.
        if _NOT_LOGGED_IN.search(printed) and "could only create" not in printed:
            fix = "Check BREV_TOKEN" if self._token else "Run `brev login`, or set BREV_TOKEN"
            raise RequestRejected(f"Brev did not accept the login ({message}). {fix}")
        raise OutcomeUnknown(message)


def _login(token: str) -> dict[str, str]:
    """What `brev login` would save."""
    if token.startswith("bak-"):
        if not (org := os.environ.get("BREV_ORG_ID", "").strip()):
            raise RequestRejected("a Brev API key needs its organisation. Set BREV_ORG_ID")
        return {"api_key": token, "api_key_org_id": org}
    kind = "access_token" if token.count(".") == 2 else "refresh_token"
    return {"access_token": "auto-login", "refresh_token": "auto-login", kind: token}
