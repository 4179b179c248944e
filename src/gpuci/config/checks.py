"""The keys that say what gpuci looks for in a running kernel, for all files or for some."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from gpuci.config.values import AlsoAccepts, Name, OneOrMore, Section, lower
from gpuci.results.finding_kinds import FindingKind

Level = Literal["on", "off", "strict"]


def _as_level(value: object) -> object:
    word = str(value).strip().lower()
    return {"true": "on", "yes": "on", "false": "off", "no": "off"}.get(word, word)


class Suppression(Section):
    """It applies to the findings that fit all of its keys."""

    kind: Annotated[FindingKind, BeforeValidator(lower)]
    reason: Name
    """Why they do no harm. Reports show it."""
    file: Name | None = None
    """A path or a glob, from the config's folder."""
    line: Annotated[int, Field(ge=1), AlsoAccepts({"type": "string"})] | None = None
    kernel: Name | None = None
    """Its name, or a glob, with no namespace or template arguments."""


class FindingSettings(Section):
    checks: Annotated[Level, BeforeValidator(_as_level), AlsoAccepts({"type": "boolean"})] = "on"
    """The cpu target's checks. With `strict`, a warning fails the job too, on any target."""
    sanitize: bool = False
    """On an NVIDIA GPU, runs compute-sanitizer in a pass of its own."""
    suppress: OneOrMore[Suppression] = Field(default_factory=list)
    """Findings that neither fail a job nor warn."""


class CheckSettings(FindingSettings):
    counts: bool = False
    """On the cpu target, counts global-memory sectors and bank conflicts."""
