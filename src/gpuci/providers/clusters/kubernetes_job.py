"""The Job that gpuci creates, how to enter its pod, and what the pod's status means."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpuci import archs
from gpuci.config.clusters import KubernetesTarget
from gpuci.errors import MachineLost, TargetError
from gpuci.provider_specs import PROVIDERS, ROCM_IMAGE
from gpuci.providers import ssh
from gpuci.providers.leases.provider import State
from gpuci.providers.transport import Transport

CONTAINER = "gpuci"
OURS = "app.kubernetes.io/managed-by"
INSTANCE = "app.kubernetes.io/instance"
# The pod ends when the worker closes this pipe, so a lost client frees the GPUs.
_LIFELINE = "/dev/shm/.gpuci-lifeline"
_MAKE_LIFELINE = f"mkfifo {_LIFELINE} 2>/dev/null"
# Opening and closing the pipe ends the pod only if no worker has it open.
_END_IF_UNUSED = f"sleep 300; : >{_LIFELINE}"
_HOLD = f"trap 'exit 143' TERM; {_MAKE_LIFELINE}; ({_END_IF_UNUSED}) & cat {_LIFELINE} & wait $!"
_FINISHED_JOB_SECONDS = 60
_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_CANNOT_START = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_DID_NOT_START = ("StartError", "ContainerCannotRun")


@dataclass(frozen=True)
class Pod(Transport):
    name: str
    pod: str
    kubectl: list[str]
    python: str

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        python = f"{ssh.shell_word(self.python)} {shlex.join(arguments)}"
        return self._exec("-i", ["sh", "-c", f"{_MAKE_LIFELINE}; exec {python} 9>{_LIFELINE}"])

    def terminal_command(self, program: str) -> str:
        return shlex.join(self._exec("-it", [program]))

    def explain(self, errors: str) -> str | None:
        return ssh.explain_python(self.python, errors)

    def _exec(self, flags: str, command: list[str]) -> list[str]:
        return [*self.kubectl, "exec", flags, self.pod, "-c", CONTAINER, "--", *command]


def job_manifest(target: KubernetesTarget, name: str, seconds: int) -> dict[str, Any]:
    labels = {OURS: "gpuci", INSTANCE: name}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": seconds,
            "ttlSecondsAfterFinished": _FINISHED_JOB_SECONDS,
            "template": {"metadata": {"labels": labels}, "spec": _pod(target)},
        },
    }


def _pod(target: KubernetesTarget) -> dict[str, Any]:
    is_amd = _is_amd(target)
    resource = target.gpu_resource or ("amd.com/gpu" if is_amd else "nvidia.com/gpu")
    tolerations = [each.model_dump(exclude_none=True) for each in target.tolerations]
    container: dict[str, Any] = {
        "name": CONTAINER,
        "image": target.image or (ROCM_IMAGE if is_amd else PROVIDERS[target.provider].image),
        "command": ["sh", "-c", _HOLD],
        "resources": {"limits": dict(target.resources)},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    if target.device == "gpu":
        container["resources"]["limits"][resource] = str(target.gpu_count)
        tolerations.append({"key": resource, "operator": "Exists", "effect": "NoSchedule"})
    else:  # or NVIDIA's images would see every GPU of the node
        container["env"] = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
    shm = {"medium": "Memory", "sizeLimit": str(target.shm_size)}
    return {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 5,
        "nodeSelector": target.node_selector,
        "tolerations": tolerations,
        "imagePullSecrets": [{"name": name} for name in target.image_pull_secrets],
        "containers": [container],
        "volumes": [{"name": "shm", "emptyDir": shm}],
        **({"runtimeClassName": target.runtime_class} if target.runtime_class else {}),
    }


def _is_amd(target: KubernetesTarget) -> bool:
    if target.gpu_resource:
        return target.gpu_resource.startswith("amd.com/")
    gpu = (target.gpu or "").lower()
    return archs.language_of(target.arch or archs.of_card(gpu) or gpu) == "hip"


def pod_state(pod: dict[str, Any]) -> State:
    status, name = pod.get("status", {}), pod["metadata"]["name"]
    own = [each for each in status.get("containerStatuses", ()) if each["name"] == CONTAINER]
    state = own[0].get("state", {}) if own else {}
    waiting, ended = state.get("waiting", {}), state.get("terminated", {})
    conditions = {each["type"]: each for each in status.get("conditions", ())}
    disruption = conditions.get("DisruptionTarget", {})
    problem: TargetError | None = None
    if waiting.get("reason") in _CANNOT_PULL:
        problem = TargetError(
            f"the image could not be pulled ({_reason(waiting)}). "
            "Check `image` and `image_pull_secrets`"
        )
    elif waiting.get("reason") in _CANNOT_START or ended.get("reason") in _DID_NOT_START:
        problem = TargetError(f"the container could not start ({_reason(waiting or ended)})")
    elif ended.get("reason") == "OOMKilled":
        problem = TargetError("the pod ran out of memory. Raise `memory` under `resources`")
    elif disruption.get("status") == "True":
        problem = MachineLost(_reason(disruption))
    elif "deletionTimestamp" in pod["metadata"]:
        problem = MachineLost("its pod was deleted")
    elif status.get("phase") == "Failed":
        problem = MachineLost(_reason(status) or _reason(ended) or "its pod failed")
    if "running" in state:
        node = pod["spec"].get("nodeName", "")
        return State(f"running on {node}", is_ready=True, problem=problem, host=name)
    scheduling = conditions.get("PodScheduled", {})
    reason = _reason(scheduling if scheduling.get("status") == "False" else waiting)
    return State(f"pending ({reason})" if reason else "pending", problem=problem)


def _reason(status: dict[str, Any]) -> str:
    return ": ".join(filter(None, (status.get("reason"), status.get("message"))))
