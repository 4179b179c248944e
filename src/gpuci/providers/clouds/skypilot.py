"""AWS, GCP, Azure and the rest, through SkyPilot's command."""

import json
import math
import os
import re
from pathlib import Path

from pydantic import BaseModel

from gpuci.config.clouds import SkyPilotTarget
from gpuci.errors import MachineLost
from gpuci.providers.clouds.cloud import Cloud, NoCapacity, Offer, json_in
from gpuci.providers.clouds.login import RentedMachine, log_in
from gpuci.providers.clouds.sky_credentials import Credentials, usable
from gpuci.providers.commands import CommandResult, run_command
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, State

_INSTALL = "Install SkyPilot with your cloud's extra, as in `pipx install 'skypilot[aws]'`."
_NO_CAPACITY = re.compile("Failed to provision all possible|does not contain any instances")
# SkyPilot's timer starts a little before the work does.
_SPARE_MINUTES = 2


class _Type(BaseModel):
    cloud: str
    region: str | None = None
    accelerator_name: str
    accelerator_count: float
    device_memory: float | None = None
    price: float | None = None


class _Cluster(BaseModel):
    name: str
    status: str


class SkyPilot(Cloud):
    target: SkyPilotTarget

    async def catalog(self) -> list[Offer]:
        infra, count = self.target.infra or "", self.target.gpu_count
        enabled = usable(await self._enabled(_cloud_of(infra)))
        # `gpus list` takes a loose pattern. `is_wanted` compares the names exactly afterwards.
        model = re.search(r"\d+", self.target.gpu or "")
        where = [f"--infra={infra}"] if infra else []
        where += [] if "/" in infra else ["--all-regions"]
        pattern = f"{model[0] if model else '.'}:{count}"
        done = await self._run("gpus", "list", pattern, *where, "--output=json")
        by_gpu = json_in(done.output, dict[str, list[_Type]])
        types = [each for group in by_gpu.values() for each in group]
        # SkyPilot takes each region's cheapest type, so here a cheaper type replaces a dearer one.
        offers = {
            (each.cloud, each.region, each.accelerator_name): _offer(each, infra)
            for each in sorted(types, key=lambda each: -(each.price or math.inf))
            if each.cloud.lower() in enabled and each.accelerator_count == count
        }
        return list(offers.values())

    async def rent(self, lease: Lease, offer: Offer) -> str:
        target, task = self.target, self.folder / "task.yaml"
        resources = {
            "infra": offer.place,
            "accelerators": f"{offer.id}:{offer.count}",
            "max_hourly_cost": target.max_price,
            "image_id": target.image,
            "disk_size": target.disk_size,
        }
        task.write_text(json.dumps({"resources": {k: v for k, v in resources.items() if v}}))
        # With `--wait-for none`, the idle timer is a deadline.
        minutes = math.ceil(target.time_limit / 60) + _SPARE_MINUTES
        deadline = ["-i", str(minutes), "--down", "--wait-for", "none"]
        self._credentials = Credentials(_cloud_of(offer.place))
        private = self._credentials.launch_options()
        try:
            await self._run("launch", "-y", "-d", "-c", lease.name, *deadline, *private, str(task))
        except NoCapacity as error:
            # A launch that failed can leave a part of its cluster.
            await self.remove(resource := Resource(self.kind, lease.name, lease.name))
            raise (OutcomeUnknown(str(error)) if await self.status(resource) else error) from None
        return lease.name

    async def resources(self) -> list[Resource]:
        return [Resource(self.kind, each.name, each.name) for each in await self._clusters()]

    async def status(self, resource: Resource) -> State | None:
        clusters = await self._clusters("--refresh", resource.name)
        if not (found := next((each for each in clusters if each.name == resource.name), None)):
            return None
        # The launch has ended, so a cluster that is not up never will be.
        problem = None if found.status == "UP" else MachineLost(f"SkyPilot says {found.status}")
        return State(found.status.lower(), not problem, problem=problem, host=resource.name)

    async def connect(self, lease: Lease, resource: Resource, state: State) -> RentedMachine:
        config = Path.home() / ".sky/generated/ssh" / resource.name
        rented = await log_in(self, resource.name, state, config=config)
        await self._credentials.erase(rented, self.answer_seconds)
        return rented

    async def remove(self, resource: Resource) -> None:
        done = await self._run("down", "-y", resource.id)
        if "Cluster(s) failed" in done.output:  # with exit status 0
            raise OutcomeUnknown(f"sky down failed: {done._replace(errors='').message}")

    async def _enabled(self, cloud: str) -> set[str]:
        done = await self._run("check", *filter(None, [cloud]), "--output=json")
        workspaces = json_in(done.output, dict[str, dict[str, list[str]]]).values()
        enabled = {name.lower() for each in workspaces for name in each if "compute" in each[name]}
        if not enabled or (cloud and cloud not in enabled):
            raise RequestRejected(
                f"SkyPilot has no credentials for {cloud or 'any cloud'}. Run `sky check`"
            )
        return {cloud} if cloud else enabled

    async def _clusters(self, *which: str) -> list[_Cluster]:
        return json_in((await self._run("status", *which, "--output=json")).output, list[_Cluster])

    async def _run(self, *arguments: str) -> CommandResult:
        env = {"SKYPILOT_DISABLE_USAGE_COLLECTION": "1", **os.environ}
        # A launch answers only once the machine is up, which `wait_limit` bounds.
        timeout = None if arguments[0] == "launch" else self.answer_seconds
        done = await run_command(["sky", *arguments], timeout, env=env, install=_INSTALL)
        if done.code:
            kind = NoCapacity if _NO_CAPACITY.search(done.output + done.errors) else OutcomeUnknown
            raise kind(f"sky {arguments[0]} failed: {done.message}")
        return done


def _cloud_of(infra: str) -> str:
    cloud = infra.partition("/")[0].lower()
    return {"k8s": "kubernetes", "*": ""}.get(cloud, cloud)


def _offer(found: _Type, infra: str) -> Offer:
    place = infra if "/" in infra else "/".join(filter(None, (found.cloud.lower(), found.region)))
    name, count = found.accelerator_name, int(found.accelerator_count)
    return Offer(name, name, count, found.price or None, place, found.device_memory)
