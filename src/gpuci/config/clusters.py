"""Targets on a cluster."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from gpuci.config.containers import check_image
from gpuci.config.targets import HostKey, KeyPath, LeasedTarget, LoginWord, SshTarget
from gpuci.config.values import (
    Bytes,
    Count,
    Flags,
    Name,
    OneOrMore,
    Port,
    Section,
    Text,
    problem_at,
)

_LOGIN_KEYS = ("host", "user", "port", "key", "host_key")
# sbatch's flags that would stop gpuci from finding or ending its job, or from running one worker.
_OUR_FLAGS = {
    **dict.fromkeys(("-J", "--job-name", "--wrap"), "gpuci sets it."),
    **dict.fromkeys(("-W", "--wait", "--requeue", "--test-only"), "Remove it."),
    **dict.fromkeys(("-t", "--time"), "Use `time_limit`."),
    **dict.fromkeys(("-N", "--nodes", "-a", "--array"), "Use `count`."),
    **dict.fromkeys(("-M", "--clusters", "--cluster"), "Give that cluster's login `host`."),
}


def _check_flags(flags: list[str]) -> list[str]:
    for word in flags:
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if flag in _OUR_FLAGS:
            raise ValueError(f"`{flag}` cannot be given here. {_OUR_FLAGS[flag]}")
    return flags


class SlurmTarget(LeasedTarget):
    address_keys = SshTarget.address_keys

    partition: Name | None = None
    account: Name | None = None
    gres: Name | None = None
    """What to ask for, such as gpu:1g.10gb:1, in place of what `gpu` and `gpu_count` give."""
    modules: Flags = Field(default_factory=list)
    """For `module load` on the node."""
    flags: Annotated[Flags, AfterValidator(_check_flags)] = Field(default_factory=list)
    """More flags for sbatch, such as --cpus-per-task=8."""
    host: LoginWord | None = None
    """The login host. Without it, Slurm's commands run on this machine."""
    user: LoginWord | None = None
    port: Port | None = None
    key: KeyPath | None = None
    host_key: HostKey | None = None

    @property
    def login(self) -> SshTarget | None:
        settings = {key: getattr(self, key) for key in _LOGIN_KEYS}
        return SshTarget.model_construct(name=self.name, **settings) if self.host else None

    @model_validator(mode="after")
    def _login_needs_host(self) -> Self:
        for key in () if self.host else _LOGIN_KEYS:
            if getattr(self, key):
                raise problem_at(key, message="this is for a login host. Add `host`, or remove it.")
        return self


class Toleration(Section):
    key: Name | None = None
    operator: Literal["Exists", "Equal"] | None = None
    value: Text | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    tolerationSeconds: Count | None = None


class KubernetesTarget(LeasedTarget):
    address_keys = ("context", "namespace")

    context: Name | None = None
    namespace: Name | None = None
    image: Annotated[Name, AfterValidator(check_image)] | None = None
    """It needs Python, a shell and, for kernels, the compiler."""
    gpu_resource: Name | None = None
    """Default: amd.com/gpu if `gpu` or `arch` is AMD's, else nvidia.com/gpu."""
    node_selector: dict[Name, Text] = Field(default_factory=dict)
    tolerations: OneOrMore[Toleration] = Field(default_factory=list)
    shm_size: Bytes = 1 << 30
    resources: dict[Name, Name] = Field(default_factory=dict)
    """More limits, such as cpu: 8 and memory: 32Gi."""
    runtime_class: Name | None = None
    image_pull_secrets: OneOrMore[Name] = Field(default_factory=list)

    @property
    def gpus_to_come(self) -> int | None:
        return self.gpu_count

    @model_validator(mode="after")
    def _counts_gpus_once(self) -> Self:
        for name in self.resources.keys() & {"nvidia.com/gpu", "amd.com/gpu", self.gpu_resource}:
            raise problem_at("resources", str(name), message="give this as `gpu_count`.")
        return self
