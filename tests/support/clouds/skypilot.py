"""SkyPilot's command, version 0.14, with a local API server."""

import fnmatch
import json
import re
import uuid
from typing import ClassVar

from support.clouds.cli import CliCloud, Exit, failed, printed
from support.clouds.cloud import EarlyReply, Offer
from support.clouds.machine import write_atomically
from support.clouds.schema import NUMBER, problems
from support.components import require

CLOUD_NAMES = (
    "aws|azure|cudo|do|fluidstack|gcp|hyperbolic|ibm|k8s|kubernetes|lambda|mithril|nebius|oci|"
    "paperspace|primeintellect|runpod|scp|seeweb|shadeform|slurm|ssh|vast|verda|vsphere|yotta"
)
INFRA = re.compile(rf"(\*|{CLOUD_NAMES})(/[^/]+){{0,2}}", re.IGNORECASE)
NAME = re.compile(r"[a-zA-Z]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?")
RESOURCES = {
    "infra": INFRA,
    "instance_type": str,
    "accelerators": (re.compile(r"[^:]+(:\d+(\.\d+)?)?"), {str: NUMBER}),
    "max_hourly_cost": NUMBER,
    "image_id": (str, dict, type(None)),
    "disk_size": (int, re.compile(r"\d+([kmgtp]i?b?)?", re.IGNORECASE)),
    "use_spot": bool,
    "labels": {str: str},
}
TASK = {"name": str, "resources": RESOURCES, "num_nodes": range(1, 2), "envs": {str: str}}
WITHHOLD = re.compile(
    r"(aws|gcp|azure|kubernetes|ssh|slurm|oci|vast|nebius)\.remote_identity=NO_UPLOAD"
)
# What is sent to every machine, if the user has it and it is not withheld.
CREDENTIALS = {
    "aws": ["~/.aws/credentials"],
    "azure": ["~/.azure/msal_token_cache.json"],
    "gcp": ["~/.config/gcloud/credentials.db", "~/.config/gcloud/legacy_credentials"],
    "lambda": ["~/.lambda_cloud/lambda_keys"],
    "runpod": ["~/.runpod/config.toml"],
    "huggingface": ["~/.cache/huggingface/token"],
}
OUTPUT = "-o --output="
LAUNCH = ["-y --yes", "-d --detach-run", "-c --cluster=", "-i --idle-minutes-to-autostop="]
# The logger writes to stdout, in colour, even when JSON was asked for.
SERVER_STARTED = (
    "\x1b[2mFailed to connect to SkyPilot API server at http://127.0.0.1:46580. "
    "Starting a local server.\x1b[0m\n\x1b[0m\x1b[32m✓ SkyPilot API server started. \x1b[0m\n"
)
UNAVAILABLE = "sky.exceptions.ResourcesUnavailableError: "
NOT_PROVISIONED = (
    f"{UNAVAILABLE}\x1b[31mFailed to provision all possible launchable resources.\x1b[0m"
)
TROUBLES = {
    401: "sky.exceptions.CloudError: AuthFailure: the credentials were not accepted",
    429: "sky.exceptions.CloudError: RequestLimitExceeded",
    500: "RuntimeError: 500 Internal Server Error",
}
SSH_ENTRY = """\
# Added by sky
Host {machine.name}
  HostName {machine.host}
  Port {machine.port}
  User {user}
  IdentityFile {key}
  IdentitiesOnly yes
  StrictHostKeyChecking no
  UserKnownHostsFile=/dev/null
  GlobalKnownHostsFile=/dev/null
"""


def _is_in(offer, infra):
    vendor, region, *_ = [*(infra or "*").lower().split("/"), "*"]
    return vendor in ("*", offer.vendor.lower()) and region in ("*", offer.region.lower())


def _has(offer, accelerators):
    if isinstance(accelerators, dict):
        return accelerators == {offer.gpu: offer.count}
    name, _, count = accelerators.partition(":")
    return (name.lower(), float(count or 1)) == (offer.gpu.lower(), offer.count)


class SkyPilot(CliCloud):
    provider, gpu, command, ssh_port, usage_code = "skypilot", "H100", "sky", 22, 2
    steps, other_steps = ("offers", "create", "list", "delete"), ("check",)
    commands: ClassVar = {
        "check": ("check", "_check", ["infra?", OUTPUT]),
        "gpus list": ("offers", "_gpus", ["gpu?", "--infra=", "--all-regions", OUTPUT]),
        "launch": ("create", "_launch", ["task", *LAUNCH, "--down", "--wait-for=", "--config=*"]),
        "status": ("list", "_status", ["name?", "-r --refresh", OUTPUT]),
        "down": ("delete", "_down", ["name", "-y --yes"]),
    }

    def __init__(self, project):
        super().__init__(project)
        # The clouds whose credentials work.
        self.enabled = ["AWS", "GCP"]
        self._has_server, self._known_down = False, set()
        # Called with each machine, once SkyPilot has set it up.
        self.after_setup = lambda machine: None

    def connect(self, port):
        super().connect(port)
        for tool in ("find", "shred"):
            (self.tools / tool).symlink_to(require(tool))

    def default_offers(self):
        gcp = {"vendor": "GCP", "region": "us-central1"}
        return [
            Offer("H100", 1, 2.0, instance_type="p5.4xlarge"),
            Offer("H100", 1, 3.0, instance_type="a3-highgpu-1g", **gcp),
            Offer("L4", 1, 0.8, memory=24, instance_type="g6.xlarge"),
            Offer("H100", 8, 24.0, instance_type="p5.48xlarge"),
        ]

    def admit(self, step, call):
        super().admit(step, call)
        options = vars(call.options)
        if options.get("output", "json") != "json":
            raise self.misused("the stand-in prints only JSON")
        if not options.get("yes", True):
            raise EarlyReply(failed("Aborted!", "Proceed? [Y/n]: "), "it would ask, without -y")
        if options.get("infra") and not INFRA.fullmatch(options["infra"]):
            raise self._invalid(f"Cloud {options['infra']!r} is not a valid cloud")
        if not self._has_server:
            self._has_server, call.noise = True, SERVER_STARTED

    def error_reply(self, step, status, call):
        if step == "delete":  # which reports a failure in words only
            lines = (
                f"Terminating cluster {call.options.name}...failed. \nReason: {TROUBLES[status]}."
            )
            return Exit(0, f"\n{lines}\nCluster(s) failed. See details above.\n")
        if (step, status) == ("check", 401):
            return printed({"default": {}})
        return failed(TROUBLES[status])

    def _invalid(self, why):
        return EarlyReply(failed(f"ValueError: {why}"), why)

    def _check(self, call):
        asked = (call.options.infra or "").lower()
        clouds = [name for name in self.enabled if asked in ("", name.lower())]
        return printed({"default": {name: ["compute", "storage"] for name in clouds}})

    def _gpus(self, call):
        """The catalog holds every cloud, enabled or not, and each type in its cheapest region."""
        options, found, seen = call.options, {}, set()
        pattern, _, count = (options.gpu or "").partition(":")
        for offer in sorted(self.offers, key=lambda offer: offer.price):
            kind = offer.vendor, offer.instance_type, options.all_regions and offer.region
            matches = re.search(pattern, offer.gpu, re.IGNORECASE) and _is_in(offer, options.infra)
            if matches and offer.in_stock and count in ("", str(offer.count)) and kind not in seen:
                seen.add(kind)
                found.setdefault(offer.gpu, []).insert(0, self._type(offer))
        return printed(found)

    def _type(self, offer):
        return {
            "cloud": offer.vendor,
            "instance_type": offer.instance_type,
            "accelerator_name": offer.gpu,
            "accelerator_count": float(offer.count),
            "cpu_count": 16.0,
            # Some catalogs lack it.
            "device_memory": None if offer.vendor == "GCP" else float(offer.memory),
            "memory": 256.0,
            "price": offer.price,
            "spot_price": None,
            "region": offer.region,
        }

    def _resources(self, call):
        try:
            content = (call.cwd / call.options.task).read_text()
            task = json.loads(content)
        except (OSError, ValueError) as error:
            raise self._invalid(f"the task cannot be read: {error}") from None
        if found := problems(task, TASK):
            raise self._invalid(f"Invalid task YAML: {'; '.join(found)}")
        resources = task.get("resources", {})
        image, infra = resources.get("image_id"), resources.get("infra", "")
        if resources.get("max_hourly_cost", 1) <= 0:
            raise self._invalid("max_hourly_cost must be a positive number")
        is_regional = isinstance(image, str) and not image.startswith(("docker:", "skypilot:"))
        if is_regional and infra.lower() in ("", "aws"):
            raise self._invalid("image_id needs a cloud, and on AWS a region")
        return resources

    def _candidates(self, resources):
        offers = [offer for offer in self.offers if _is_in(offer, resources.get("infra"))]
        if wanted := resources.get("accelerators"):
            offers = [offer for offer in offers if _has(offer, wanted)]
        # The limit only guides the choice of a type, so it does not bind one that is named.
        if kind := resources.get("instance_type"):
            if kind not in {offer.instance_type for offer in self.offers}:
                raise self._invalid(f"Invalid instance type {kind!r}")
            offers = [offer for offer in offers if offer.instance_type == kind]
        elif limit := resources.get("max_hourly_cost"):
            offers = [offer for offer in offers if offer.price <= limit]
        return sorted(
            (each for each in offers if each.vendor in self.enabled), key=lambda o: o.price
        )

    def _launch(self, call):
        options, name = call.options, call.options.cluster
        if options.wait_for not in (None, "jobs_and_ssh", "jobs", "none"):
            raise self.misused("Error: Invalid value for '--wait-for'")
        if not (options.idle_minutes_to_autostop or "0").isdigit():
            raise self.misused("Error: Invalid value for '--idle-minutes-to-autostop'")
        if not NAME.fullmatch(name or ""):
            raise self._invalid(f'Cluster name "{name}" is invalid')
        resources = self._resources(call)
        # A name that exists is reused.
        machine = next((each for each in self.alive() if each.name == name), None)
        machine = machine or self.rent(name, self._choose(resources), resources)
        machine.withheld = {WITHHOLD.fullmatch(each)[1] for each in options.config}
        self._upload(machine)
        machine.finish_transition()
        if machine.state == "booting":
            return lambda: self._wait_for_down(machine)
        log = f"⚙︎ Launching on {machine.offer.vendor} {machine.offer.region}.\n"
        if machine.state != "running":
            return failed("RuntimeError: Failed to set up SkyPilot runtime on cluster.", log)
        if options.down and options.wait_for == "none" and options.idle_minutes_to_autostop:
            machine.deadline = max(int(options.idle_minutes_to_autostop), 1) * 60
        self._write_ssh_config(call, machine)
        return Exit(0, f"{log}\x1b[32m✓ Cluster launched: {name}.\x1b[0m\n")

    def _upload(self, machine):
        """Each file arrives under a random name, and is copied from there to its place."""
        sent = [
            path for name in CREDENTIALS.keys() - machine.withheld for path in CREDENTIALS[name]
        ]
        files = {path: f"credential for {path}\n" for path in [*sent, "~/.ssh/sky-cluster-key"]}
        files["~/.sky/wheels/0a1b"] = "wheel"
        mounts = "".join(f"  {path}: /local\n" for path in ["~/.sky/sky_ray.yml", *files])
        files["~/.sky/sky_ray.yml"] = f"cluster_name: {machine.name}\nfile_mounts:\n{mounts}"
        for path, content in files.items():
            inner = "me/adc.json" if path.endswith("legacy_credentials") else ""  # a folder
            for place in (f".sky/.runtime_files/{uuid.uuid4()}", path.removeprefix("~/")):
                write_atomically(machine.folder / place / inner, content)
        self.after_setup(machine)

    def _choose(self, resources):
        if not self.enabled:
            raise EarlyReply(
                failed("sky.exceptions.NoCloudAccessError: Cloud access is not set up.")
            )
        if not (offers := self._candidates(resources)):
            why = f"{UNAVAILABLE}Catalog does not contain any instances satisfying the request"
            raise EarlyReply(failed(why, "No resource satisfying the request.\n"))
        if offer := next((each for each in offers if each.can_be_rented), None):
            return offer
        raise EarlyReply(failed(NOT_PROVISIONED, "\x1b[33mFailed to provision resources.\x1b[0m\n"))

    def _wait_for_down(self, machine):
        while machine.alive and not self.closed.wait(0.05):
            pass
        return failed("sky.exceptions.RequestCancelled: the launch was cancelled")

    def _ssh_config(self, call, name):
        return call.home / ".sky/generated/ssh" / name

    def _write_ssh_config(self, call, machine):
        key = call.home / f".sky/generated/ssh-keys/{machine.name}.key"
        write_atomically(key, self.key_pair[1])
        entry = SSH_ENTRY.format(machine=machine, user=self.user, key=key)
        write_atomically(self._ssh_config(call, machine.name), entry)

    def _named(self, call, machines):
        """A name is a glob."""
        name = call.options.name
        found = [each for each in machines if fnmatch.fnmatchcase(each.name, name or "*")]
        if name and not found:
            call.noise += f"Cluster(s) not found: \x1b[1m{name}\x1b[0m.\n"
        return found

    def _status(self, call):
        machines = self._named(call, self.listed(call))
        for machine in machines:
            if call.options.refresh and machine.state == "crashed":
                self._known_down.add(machine)
            if machine.state == "running":
                self._write_ssh_config(call, machine)
        return printed([self._cluster(machine) for machine in machines])

    def _summary(self, machine):
        # Without --refresh, the status is the last one that was seen.
        seems_up = machine.state in ("running", "crashed") and machine not in self._known_down
        return {
            "name": machine.name,
            "launched_at": int(machine.created),
            "status": "TERMINATED" if not machine.alive else "UP" if seems_up else "INIT",
            "cluster_hash": machine.id,
            "workspace": "default",
            "cloud": machine.offer.vendor,
            "region": machine.offer.region,
            "accelerators": str({machine.offer.gpu: machine.offer.count}),
        }

    def _cluster(self, machine):
        summary = self._summary(machine)
        kind = "unhealthy" if machine in self._known_down else "launching"
        return summary | {
            "autostop": machine.deadline // 60 if machine.deadline else -1,
            "to_down": bool(machine.deadline),
            "cluster_ever_up": machine.state in ("running", "crashed"),
            "init_kind": kind if summary["status"] == "INIT" else None,
            "nodes": 1,
        }

    def _down(self, call):
        lines = ""
        for machine in self._named(call, self.alive()):
            machine.end("gone")
            self._ssh_config(call, machine.name).unlink(missing_ok=True)
            lines += f"\nTerminating cluster {machine.name}...done.\n"
        return Exit(0, lines or "Cluster(s) not found (tip: see `sky status`).\n")
