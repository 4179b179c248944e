"""Stand-ins for the GPU clouds, written from each provider's docs and source."""

from support.clouds.brev import Brev
from support.clouds.cloud import Offer
from support.clouds.lambdalabs import Lambda
from support.clouds.runpod import RunPod
from support.clouds.skypilot import SkyPilot
from support.clouds.vastai import Vast

CLOUDS = {cloud.provider: cloud for cloud in (RunPod, Lambda, Vast, Brev, SkyPilot)}

__all__ = ["CLOUDS", "Offer"]
