"""What one job looks for, once the config and the command line have had their say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpuci.config.checks import CheckSettings, FindingSettings, Level, Suppression


@dataclass(frozen=True)
class Checks:
    level: Level = "on"
    sanitize: bool = False
    counts: bool = False
    suppress: Sequence[Suppression] = ()


@dataclass(frozen=True)
class CheckFlags:
    """None leaves it to the config."""

    checks: bool | None = None
    strict: bool = False
    sanitize: bool | None = None
    counts: bool | None = None


def checks_for(top: CheckSettings, own: FindingSettings, flags: CheckFlags) -> Checks:
    def configured(key: str) -> Any:
        return getattr(own if key in own.model_fields_set else top, key)

    level: Level = configured("checks")
    if flags.checks is False:
        level = "off"
    elif flags.checks and level == "off":
        level = "on"
    return Checks(
        "strict" if flags.strict and level != "off" else level,
        configured("sanitize") if flags.sanitize is None else flags.sanitize,
        configured("counts") if flags.counts is None else flags.counts,
        [*top.suppress, *own.suppress],
    )
