"""`targets:`, with one model a provider."""

import os
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Tag,
    ValidationInfo,
    model_validator,
)

from gpuci.config.containers import Container
from gpuci.config.values import (
    Amount,
    Arch,
    Count,
    Name,
    Percent,
    Port,
    Seconds,
    Section,
    Slots,
    any_case,
    lower,
    problem_at,
)
from gpuci.errors import did_you_mean


def _check_login_word(text: str) -> str:
    # ssh hands these to a shell when a ProxyCommand names them.
    if not re.fullmatch(r"[\w\[:][\w.@:%+\[\]\\-]*", text):
        raise ValueError(
            f"`{text}` is not a name that ssh takes. Give the name alone, with no options."
        )
    if re.fullmatch(r"[^:]+:\d+", text):
        raise ValueError(f"`{text}` includes a port. Move it to `port`.")
    return text


def _resolve_key(text: str, info: ValidationInfo) -> str:
    if "PRIVATE KEY" in text:
        raise ValueError("this is a key itself. Save it in a file, and give that file's path.")
    return os.path.join((info.context or {}).get("folder", ""), os.path.expanduser(text))


def _parse_host_key(text: str) -> str:
    match = re.search(
        r"(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[\w+/]+=*)(?:\s|$)", text, re.ASCII
    )
    if not match:
        raise ValueError("this is not a public key. Paste a line that `ssh-keyscan HOST` prints.")
    return f"{match[1]} {match[2]}"


class Tuning(Section):
    """Settings for the GPUs, for as long as a run lasts."""

    persistence_mode: bool | None = None
    clocks_mhz: Count | None = None
    """Locks the core clock."""
    power_limit: Count | None = None
    """In watts."""
    sudo: bool = False
    """Makes the changes through `sudo -n`."""


class Target(Section):
    name: Name
    provider: str
    gpu: Name | None = None
    """The GPU that it must have, such as H100 or 4090."""
    device: Annotated[Literal["gpu", "cpu"], BeforeValidator(lower)] = "gpu"
    """With cpu, kernels run on the machine's CPU."""
    arch: Arch | None = None
    """Builds for this instead of the GPU's own architecture. On cpu, the one to imitate."""
    nvcc: Name | None = None
    """The path of nvcc on the target."""
    hipcc: Name | None = None
    """The path of hipcc on the target."""
    cxx: Name | None = None
    """The C++ compiler for `device: cpu`."""
    gpu_wait: Seconds = 1800
    """How long a job waits for a GPU that something else holds."""
    slots_per_gpu: Slots = 1
    """How many suite jobs share each GPU."""
    busy_memory: Percent = 70
    """A GPU is avoided while other programs fill more of its memory than this."""
    tuning: Tuning | None = None
    container: Container | None = None
    """The container for every job on this target."""

    @classmethod
    def suggest_key(cls, key: str) -> str:
        owners = [name for name, model in MODELS.items() if key in model.model_fields]
        if owners:
            return f"It belongs to `provider: {'` or `'.join(owners)}`."
        return super().suggest_key(key)

    @model_validator(mode="after")
    def _cpu_means_cpu(self) -> Self:
        if self.name == "cpu" and self.device != "cpu":
            raise problem_at(
                "name", message="this name is kept for the CPU. Add `device: cpu`, or rename it."
            )
        return self


class LocalTarget(Target):
    provider: Annotated[Literal["local"], BeforeValidator(lower), any_case("local")]


class SshTarget(Target):
    provider: Annotated[Literal["ssh"], BeforeValidator(lower), any_case("ssh")] = "ssh"
    host: Annotated[Name, AfterValidator(_check_login_word)]
    """An address, or a name from ~/.ssh/config."""
    user: Annotated[Name, AfterValidator(_check_login_word)] | None = None
    port: Port | None = None
    key: Annotated[Name, AfterValidator(_resolve_key)] | None = None
    """The path of a private key. Without it, ssh uses its agent and default keys."""
    host_key: Annotated[Name, AfterValidator(_parse_host_key)] | None = None
    """The host's public key. Any other is then refused."""
    python: Name = "python3"
    """Python 3.8 or newer on the target."""

    @property
    def address(self) -> str:
        return (
            (f"{self.user}@" if self.user else "")
            + self.host
            + (f":{self.port}" if self.port else "")
        )


class RunPodTarget(Target):
    provider: Annotated[Literal["runpod"], BeforeValidator(lower), any_case("runpod")]
    gpu_count: Count = 1
    volume_size: Count = 20
    image: Name | None = None


class LambdaTarget(Target):
    provider: Annotated[Literal["lambdalabs"], BeforeValidator(lower), any_case("lambdalabs")]
    region: Name | None = None
    ssh_key_name: Name | None = None


class VastTarget(Target):
    provider: Annotated[Literal["vastai"], BeforeValidator(lower), any_case("vastai")]
    min_gpu_ram: Amount | None = None
    max_price: Amount | None = None
    image: Name | None = None


class FluidStackTarget(Target):
    provider: Annotated[Literal["fluidstack"], BeforeValidator(lower), any_case("fluidstack")]
    ssh_key_name: Name | None = None


class BrevTarget(Target):
    provider: Annotated[Literal["brev"], BeforeValidator(lower), any_case("brev")]
    instance_name: Name | None = None


_Tagged = (
    Annotated[SshTarget, Tag("ssh")]
    | Annotated[LocalTarget, Tag("local")]
    | Annotated[RunPodTarget, Tag("runpod")]
    | Annotated[LambdaTarget, Tag("lambdalabs")]
    | Annotated[VastTarget, Tag("vastai")]
    | Annotated[FluidStackTarget, Tag("fluidstack")]
    | Annotated[BrevTarget, Tag("brev")]
)
MODELS: dict[str, type[Target]] = {
    tag.tag: model for model, tag in map(get_args, get_args(_Tagged))
}


def _provider_of(data: Any) -> str:
    given = data.get("provider") if isinstance(data, dict) else getattr(data, "provider", None)
    return str(lower(given or "ssh"))


def _check_provider(data: Any) -> Any:
    provider = _provider_of(data)
    if provider not in MODELS:
        fix = (
            "Use `provider: local` with `device: cpu`."
            if provider == "cpu"
            else did_you_mean(provider, MODELS)
        )
        raise problem_at("provider", message=f"there is no provider `{provider}`. {fix}")
    return data


AnyTarget = Annotated[_Tagged, Discriminator(_provider_of), BeforeValidator(_check_provider)]
