"""`budget:`"""

import re

from pydantic import Field

from gpuci.config.values import ArchLimits, Bytes, Count, Name, OneOrMore, Percent, Section


class Budget(Section):
    """Limits for each kernel, on each architecture."""

    registers: Count | None = None
    spill_bytes: Bytes | None = None
    stack_bytes: Bytes | None = None
    shared_bytes: Bytes | None = None
    occupancy: Percent | None = None
    """The least theoretical occupancy, in percent."""


class ProjectBudget(Budget):
    """Limits for some of a project's kernels. The last budget that sets a limit wins."""

    kernels: OneOrMore[Name] = Field(default_factory=list)
    """Names of kernels or of their sources. * stands for any text, and a first ! leaves out."""
    archs: ArchLimits = Field(default_factory=list)
    """The only architectures that it is for."""

    def covers(self, names: list[str]) -> bool:
        """`names` are all that one kernel goes by."""
        wanted = [each for each in self.kernels if not each.startswith("!")] or ["*"]
        unwanted = [each[1:] for each in self.kernels if each.startswith("!")]
        return any(fits(each, names) for each in wanted) and not any(
            fits(each, names) for each in unwanted
        )


def fits(pattern: str, names: list[str]) -> bool:
    """Names hold brackets, which a glob would read as classes. Spaces do not count."""
    parts = re.split(r"\*+", "".join(pattern.removeprefix("./").split()))
    wanted = re.compile(".*".join(map(re.escape, parts)))
    return any(wanted.fullmatch("".join(name.split())) for name in names)
