"""`builds:`"""

import os
from typing import Annotated, Self

from pydantic import Field, model_validator

from gpuci.config.budgets import ProjectBudget
from gpuci.config.containers import Container
from gpuci.config.values import (
    ArchLimits,
    Count,
    Lazy,
    Name,
    OneOrMore,
    Seconds,
    Section,
    Text,
    VariableName,
    problem_at,
)


class BuildEntry(Section):
    """A whole project, built once for each architecture."""

    name: Name
    run: Text
    """A shell command. $GPUCI_ARCH holds the architecture."""
    device_code: OneOrMore[Name] = Field(default_factory=list)
    """The files that must hold code for that architecture. Without it, gpuci finds them."""
    replace_archs: bool = False
    """Compiles for that architecture, whichever ones the project's commands name."""
    budget: OneOrMore[Lazy[ProjectBudget]] = Field(default_factory=list)
    block_size: Annotated[Count, Field(ge=1, le=1024)] | None = None
    """Threads a block, for the occupancy of kernels that have no launch bounds."""
    archs: ArchLimits = Field(default_factory=list)
    """The only architectures that it is for."""
    env: dict[VariableName, Text] = Field(default_factory=dict)
    timeout: Seconds | None = None
    container: Container | None = None

    @model_validator(mode="after")
    def _checks_its_own_output(self) -> Self:
        for path in self.device_code:
            if os.path.isabs(path) or os.pardir in path.split(os.sep):
                message = f"`{path}` is outside the build's copy of the project. Build it inside."
                raise problem_at("device_code", message=message)
        return self
