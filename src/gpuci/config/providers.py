"""Picks a target's model by its `provider`."""

from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Discriminator, Tag

from gpuci.config import clouds, clusters
from gpuci.config.targets import LocalTarget, SshTarget, Target
from gpuci.config.values import Lazy, lower, problem_at
from gpuci.errors import did_you_mean

_Tagged = (
    Annotated[Lazy[SshTarget], Tag("ssh")]
    | Annotated[Lazy[LocalTarget], Tag("local")]
    | Annotated[Lazy[clusters.SlurmTarget], Tag("slurm")]
    | Annotated[Lazy[clusters.KubernetesTarget], Tag("kubernetes")]
    | Annotated[Lazy[clouds.RunPodTarget], Tag("runpod")]
    | Annotated[Lazy[clouds.LambdaTarget], Tag("lambdalabs")]
    | Annotated[Lazy[clouds.VastTarget], Tag("vastai")]
    | Annotated[Lazy[clouds.FluidStackTarget], Tag("fluidstack")]
    | Annotated[Lazy[clouds.BrevTarget], Tag("brev")]
    | Annotated[Lazy[clouds.SkyPilotTarget], Tag("skypilot")]
)
MODELS: dict[str, type[Target]] = {
    tag.tag: model for model, _, tag in map(get_args, get_args(_Tagged))
}
_OTHER_NAMES = {
    "cpu": "Use `provider: local` with `device: cpu`.",
    "k8s": "Did you mean `kubernetes`?",
    **{name: f"Use `provider: skypilot` with `infra: {name}`." for name in ("aws", "gcp", "azure")},
}


def _provider_of(data: Any) -> str:
    given = data.get("provider") if isinstance(data, dict) else getattr(data, "provider", None)
    return str(lower(given or "ssh"))


def _check_provider(data: Any) -> Any:
    provider = _provider_of(data)
    if provider not in MODELS:
        fix = _OTHER_NAMES.get(provider) or did_you_mean(provider, MODELS)
        raise problem_at("provider", message=f"there is no provider `{provider}`. {fix}")
    return data


AnyTarget = Annotated[_Tagged, Discriminator(_provider_of), BeforeValidator(_check_provider)]
