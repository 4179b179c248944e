"""`regression:`"""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from gpuci import limits
from gpuci.config.values import AlsoAccepts, Count, Name, OneOrMore, Seconds, Section, lower


def _parse_threshold(value: object) -> float:
    match = re.fullmatch(r"(\d{1,4}(?:\.\d+)?|\.\d+) ?(%?)", str(value).strip())
    if not match or not float(match[1]):
        raise ValueError(f"`{value}` is not a threshold. Write a percentage above 0, such as 2%.")
    if float(match[1]) < 1 and not match[2]:
        raise ValueError(f"`{value}` could be {100 * float(match[1]):g}% or {value}%. Write one.")
    return float(match[1])


_NUMBER_OR_TEXT = {"type": ["number", "string"]}
Threshold = Annotated[float, BeforeValidator(_parse_threshold), WithJsonSchema(_NUMBER_OR_TEXT)]
Rule = Literal["new_spill", "lost_occupancy", "removed", "inconclusive"]


class Gate(Section):
    threshold: Threshold = 2
    """A change is one past this, in percent."""
    warn_only: bool = False
    """A confirmed slowdown is reported, and does not fail."""


def _as_gate(value: object) -> object:
    if not isinstance(value, str):
        return value
    return {"warn_only": True} if lower(value) in ("warn", "warn_only") else {"threshold": value}


_ShortGate = Annotated[Gate, BeforeValidator(_as_gate), AlsoAccepts(_NUMBER_OR_TEXT)]


class Regression(Gate):
    """What --base counts as a regression."""

    benchmarks: dict[Name, _ShortGate] = Field(default_factory=dict)
    """A threshold, or `warn`, by a benchmark's name or FILE:NAME. * stands for any text."""
    fail_on: OneOrMore[Annotated[Rule, BeforeValidator(lower)]] = Field(default_factory=list)
    """What fails as a slowdown does: changes in a kernel's resources, and benchmarks' verdicts."""
    max_rounds: Annotated[Count, Field(ge=2 * limits.FEWEST_ROUNDS, le=limits.ROUNDS)] = 60
    """The most rounds for one program. A round runs each side once."""
    max_time: Seconds = 900
    """No round of a program starts after this long, unless something looks slower."""

    def gate_for(self, job: str, benchmark: str) -> Gate:
        """The last pattern that sets a key wins."""
        settings = {"threshold": self.threshold, "warn_only": self.warn_only}
        for pattern, gate in self.benchmarks.items():
            # Names often hold brackets, which a glob would read as character classes.
            wanted = ".*".join(map(re.escape, re.split(r"\*+", pattern)))
            if any(re.fullmatch(wanted, name) for name in (benchmark, f"{job}:{benchmark}", job)):
                settings |= gate.model_dump(exclude_unset=True)
        return Gate().model_copy(update=settings)
