"""The clusters and clouds, by provider. Each is imported only when it is used."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from pkgutil import resolve_name

from gpuci.config.targets import LeasedTarget
from gpuci.providers.leases.provider import Site

_SITES = {
    "slurm": "clusters.slurm:Slurm",
    "kubernetes": "clusters.kubernetes:Kubernetes",
    "runpod": "clouds.runpod:RunPod",
    "lambdalabs": "clouds.lambdalabs:Lambda",
    "vastai": "clouds.vastai:Vast",
    "brev": "clouds.brev:Brev",
    "skypilot": "clouds.skypilot:SkyPilot",
}


def site_for(target: LeasedTarget, folder: Path) -> Site:
    """`folder` is private, and is removed afterwards."""
    site: Site = resolve_name(f"gpuci.providers.{_SITES[target.provider]}")(target, folder)
    return site


@asynccontextmanager
async def borrowed_site(target: LeasedTarget) -> AsyncIterator[Site]:
    """For work that holds no machine."""
    with tempfile.TemporaryDirectory(prefix="gpuci-") as folder:
        site = site_for(target, Path(folder))
        try:
            yield site
        finally:
            await site.close()
