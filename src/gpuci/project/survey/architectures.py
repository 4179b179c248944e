"""Chooses the architectures to start with: few, so that the first build is quick."""

import re

from gpuci import archs
from gpuci.archs import Language

_START: dict[Language, list[str]] = {"cuda": ["sm_80", "sm_90"], "hip": ["gfx90a", "gfx942"]}
_NAMED: dict[Language, re.Pattern[str]] = {
    "cuda": re.compile(r"(?:sm_|compute_|CUDA_ARCHITECTURES[ =])(\d{2,3}[af]?)\b"),
    "hip": re.compile(r"\bgfx(?:9[0-9][0-9a]|1[0-9]{3})\b"),
}


def choose(language: Language, build_files: str, most: int) -> list[str]:
    """The usual ones, unless the build names only newer ones, which its kernels may need."""
    usual = _START[language]
    named = {archs.parse(each) for each in _NAMED[language].findall(build_files) if each[0] != "0"}
    known = sorted(filter(archs.needs, named), key=archs.order)
    if not known or archs.number(known[0]) <= archs.number(usual[0]):
        return usual[:most]
    # sm_90a takes the place of sm_90.
    return list({archs.base(each): each for each in known}.values())[:most]
