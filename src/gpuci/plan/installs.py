"""Spots scripts that would have both sides install to one place, and so time the same copy."""

import re
from collections.abc import Callable

from gpuci.config.suites import SuiteEntry

_OF_THE_PROJECT = re.compile(
    r"""pip3? +install\b[^\n;&|]*( -e\b| ["']?(\.|\$\{?(PWD|GPUCI_PROJECT))|\.whl)"""
    r"|pip3? +install\b[^\n;&|>]* [\w-]+/[\w/-]*(\s|$)"
    r"|setup\.py +(install|develop)"
    r"|\b(make|ninja)\b[^\n;&|]* install\b|cmake +--install|--target[ =]install"
)
_OF_PACKAGES = re.compile(r"\b(?:pip3?|conda|mamba|micromamba) +install\b[^\n;&|]*")
_TO_ITS_OWN_PLACE = re.compile(
    r"GPUCI_PREFIX"
    r"""|\bvenv( +--?[\w-]+)* +["']?([\w.]|\$\{?(TMPDIR|PWD|GPUCI_PROJECT))"""
    r"""|(?i:prefix|--target)[= ]["']?\$\{?(TMPDIR|PWD|GPUCI_PROJECT)"""
)


def may_share_an_install(
    head: SuiteEntry, base: SuiteEntry, has_changed: Callable[[str], bool]
) -> bool:
    scripts = ["\n".join([each.setup or "", each.run]) for each in (head, base)]
    shared = [script for script in scripts if not _TO_ITS_OWN_PLACE.search(script)]
    if any(map(_OF_THE_PROJECT.search, shared)):
        return True
    # Other packages do no harm, if both sides ask for the same.
    commands = [_OF_PACKAGES.findall(script) for script in shared]
    words = (word for each in commands for word in re.findall(r"[\w./-]+", " ".join(each)))
    return len(commands) == 2 and (commands[0] != commands[1] or any(map(has_changed, words)))
