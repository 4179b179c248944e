"""A Kubernetes Job, through kubectl, so that every way to log in to a cluster works."""

import json
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from gpuci.config.clusters import KubernetesTarget
from gpuci.errors import MachineLost, TargetError
from gpuci.providers.clusters.kubernetes_job import INSTANCE, OURS, Pod, job_manifest, pod_state
from gpuci.providers.commands import CommandResult, run_command
from gpuci.providers.errors import OutcomeUnknown, RequestRejected, retry
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, Provider, State

_REJECTION = re.compile(
    r"\((Forbidden|Unauthorized|NotFound|BadRequest|Invalid)\)|is invalid|error validating|"
    r"must be logged in|denied the request|context .* does not exist|Error in configuration"
)


class Kubernetes(Provider):
    kind = "job"
    target: KubernetesTarget

    def __init__(self, target: KubernetesTarget, folder: Path) -> None:
        super().__init__(target, folder)
        self._where = {"context": target.context, "namespace": target.namespace}

    async def pin(self) -> dict[str, object]:
        """Otherwise `kubectl config use-context` in another terminal would strand the Job."""
        if not self._where["context"]:
            with suppress(TargetError):  # inside a pod, there is none
                context = await self._run("config", "current-context")
                self._where["context"] = context.output.strip()
        if not self._where["namespace"]:
            with suppress(TargetError):
                view = await self._run("config", "view", "--minify", "-o=jsonpath={..namespace}")
                self._where["namespace"] = view.output.strip()
        return {key: value for key, value in self._where.items() if value}

    async def create(self, lease: Lease) -> Resource:
        # Checks the permission to watch a Job before creating one.
        await retry(partial(self._get, "jobs,pods", f"--selector={INSTANCE}={lease.name}"))

        async def request() -> str:
            manifest = job_manifest(self.target, lease.name, lease.seconds_left)
            await self._run("create", "--filename=-", stdin=json.dumps(manifest))
            return lease.name

        return await lease.create(self.kind, request)

    async def resources(self) -> list[Resource]:
        jobs = await self._get("jobs", f"--selector={OURS}=gpuci")
        names = (job["metadata"]["name"] for job in jobs)
        return [Resource(self.kind, name, name) for name in names]

    async def status(self, resource: Resource) -> State | None:
        found = await self._get("jobs,pods", f"--selector={INSTANCE}={resource.name}")
        job = next((each for each in found if each["kind"] == "Job"), None)
        pod = next((each for each in found if each["kind"] == "Pod"), None)
        if not job:  # a pod on a lost node can be terminating for ever
            is_left = pod and "deletionTimestamp" not in pod["metadata"]
            problem = MachineLost("it was deleted")
            return State("deleted", is_leaving=True, problem=problem) if is_left else None
        if pod:
            return pod_state(pod)
        if job.get("status", {}).get("failed"):
            return State("failed", problem=MachineLost("its pod was deleted"))
        return State(await self._why_no_pod(resource))

    async def connect(self, lease: Lease, resource: Resource, state: State) -> Pod:
        lease.start_meter(f"pod {state.host}")
        return Pod(lease.name, state.host, self._kubectl, self.target.python)

    async def remove(self, resource: Resource) -> None:
        await self._run("delete", "job", resource.id, "--ignore-not-found", "--wait=false")

    async def _why_no_pod(self, resource: Resource) -> str:
        """A quota or a policy that keeps the pod from being made shows only in an event."""
        with suppress(TargetError):
            about = f"--field-selector=involvedObject.name={resource.name},reason=FailedCreate"
            for event in reversed(await self._get("events", about)):
                # Each try names another pod.
                return "it has no pod: " + re.sub(r'pods ".*?" is ', "", event["message"])
        return "it has no pod yet"

    @property
    def _kubectl(self) -> list[str]:
        return ["kubectl", *(f"--{key}={value}" for key, value in self._where.items() if value)]

    async def _get(self, kinds: str, which: str) -> list[dict[str, Any]]:
        done = await self._run("get", kinds, which, "--output=json")
        try:
            return list(json.loads(done.output)["items"])
        except (ValueError, KeyError, TypeError):
            raise OutcomeUnknown("kubectl printed something other than a list") from None

    async def _run(self, *arguments: str, stdin: str | None = None) -> CommandResult:
        command = [*self._kubectl, *arguments]
        done = await run_command(command, self.answer_seconds, stdin=stdin, install="Install it.")
        if done.code:
            lines = [line for line in done.errors.splitlines() if not re.match(r"[EW]\d{4} ", line)]
            message = done._replace(errors="\n".join(lines)).message
            kind = RequestRejected if _REJECTION.search(done.errors) else OutcomeUnknown
            raise kind(f"kubectl {arguments[0]} failed: {message}")
        return done
