"""Every provider, one entry each. A run imports only the models and classes that it uses."""

from typing import NamedTuple

# The default images. Each has a toolkit and Python. RunPod's own images also start sshd.
CUDA_VERSION = "13.0"
CUDA_IMAGE = "pytorch/pytorch:2.9.1-cuda13.0-cudnn9-devel"
ROCM_IMAGE = "rocm/dev-ubuntu-24.04:7.0-complete"
RUNPOD_IMAGE = "runpod/pytorch:1.0.2-cu1300-torch280-ubuntu2404"


class ProviderSpec(NamedTuple):
    # Its target's model in gpuci.yml, as module:class under gpuci.
    model: str
    # Its Provider, in the same form. None if it leases no machines.
    provider: str | None = None
    # The variables that may hold its key. Jobs never get them, and `gc` searches their accounts.
    credentials: tuple[str, ...] = ()
    # For a target that sets no `image`.
    image: str | None = None


PROVIDERS = {
    "ssh": ProviderSpec("config.targets:SshTarget"),
    "local": ProviderSpec("config.targets:LocalTarget"),
    "slurm": ProviderSpec("config.clusters:SlurmTarget", "providers.clusters.slurm:Slurm"),
    "kubernetes": ProviderSpec(
        "config.clusters:KubernetesTarget",
        "providers.clusters.kubernetes:Kubernetes",
        image=CUDA_IMAGE,
    ),
    "runpod": ProviderSpec(
        "config.clouds:RunPodTarget",
        "providers.clouds.runpod:RunPod",
        ("RUNPOD_API_KEY",),
        RUNPOD_IMAGE,
    ),
    "lambdalabs": ProviderSpec(
        "config.clouds:LambdaTarget", "providers.clouds.lambdalabs:Lambda", ("LAMBDA_API_KEY",)
    ),
    "vastai": ProviderSpec(
        "config.clouds:VastTarget",
        "providers.clouds.vastai:Vast",
        ("VASTAI_API_KEY", "VAST_API_KEY"),
        CUDA_IMAGE,
    ),
    "fluidstack": ProviderSpec("config.clouds:FluidStackTarget", None, ("FLUIDSTACK_API_KEY",)),
    "brev": ProviderSpec(
        "config.clouds:BrevTarget", "providers.clouds.brev:Brev", ("BREV_TOKEN", "BREV_API_KEY")
    ),
    "skypilot": ProviderSpec("config.clouds:SkyPilotTarget", "providers.clouds.skypilot:SkyPilot"),
}
