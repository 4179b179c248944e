"""Gives a test its architecture, once the target's is known."""

from dataclasses import replace

from gpuci import archs
from gpuci.jobs.job import KernelTest

CPU_ARCHS = {"cuda": "sm_80", "hip": "gfx942"}


def bind(job: KernelTest, device_arch: str | None) -> KernelTest:
    """`device_arch` is None for a CPU that may imitate whichever the file wants."""
    limit = job.settings.archs
    if device_arch and archs.language_of(device_arch) != job.language:
        ours, theirs = archs.VENDORS[job.language], archs.VENDORS[archs.language_of(device_arch)]
        return replace(
            job, skip=f"it is for {ours} GPUs, and this target is {theirs}'s {device_arch}"
        )
    own = [archs.first(each) for each in limit if archs.language_of(each) == job.language]
    for wanted in [device_arch] if device_arch else [CPU_ARCHS[job.language], *own]:
        if arch := archs.within(wanted, limit):
            return replace(job, arch=arch)
    return replace(job, skip=f"it is only for {', '.join(limit)}")
