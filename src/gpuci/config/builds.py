"""`builds:`"""

import os
from typing import Self

from pydantic import Field, model_validator

from gpuci.config.containers import Container
from gpuci.config.values import (
    ArchLimits,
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
    device_code: OneOrMore[Name]
    """What it builds, as files or globs. Each must hold code for that architecture."""
    archs: ArchLimits = Field(default_factory=list)
    """The only architectures that it is for."""
    env: dict[VariableName, Text] = Field(default_factory=dict)
    timeout: Seconds | None = None
    container: Container | None = None

    @model_validator(mode="after")
    def _checks_its_own_output(self) -> Self:
        if not self.device_code:
            raise problem_at("device_code", message="name at least one file that `run` builds.")
        for path in self.device_code:
            if os.path.isabs(path) or os.pardir in path.split(os.sep):
                message = f"`{path}` is outside the build's copy of the project. Build it inside."
                raise problem_at("device_code", message=message)
        return self
