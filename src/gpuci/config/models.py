"""The top level of gpuci.yml, and `kernels:`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from gpuci.config.launches import LaunchEntry
from gpuci.config.targets import AnyTarget
from gpuci.config.values import (
    AlsoAccepts,
    Arguments,
    Count,
    Flags,
    Name,
    OneOrMore,
    Pattern,
    Runs,
    Seconds,
    Section,
    Text,
    problem_at,
)

VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class KernelSettings(Section):
    sources: OneOrMore[Name] = Field(default_factory=list)
    """More files to compile and link with it."""
    flags: Flags = Field(default_factory=list)
    """nvcc flags, after nvcc_flags."""
    args: Arguments = Field(default_factory=list)
    """The program's arguments."""
    env: dict[VariableName, Text] = Field(default_factory=dict)
    """The program's environment variables."""
    data: OneOrMore[Name] = Field(default_factory=list)
    """Files and folders that the program reads."""
    expect: OneOrMore[Pattern] = Field(default_factory=list)
    """Regular expressions that its output must match."""
    reject: OneOrMore[Pattern] = Field(default_factory=list)
    """Regular expressions that its output must not match."""
    allow_gpu_errors: bool = False
    """For a program that provokes GPU errors on purpose."""
    timeout: Seconds | None = None
    launches: OneOrMore[LaunchEntry] = Field(default_factory=list)
    """How to run the kernels of a file that has no main()."""


class KernelEntry(KernelSettings):
    files: OneOrMore[Name]
    """Files, folders and globs. One that starts with ! leaves files out."""

    @property
    def only_excludes(self) -> bool:
        return all(pattern.startswith("!") for pattern in self.files)


def _as_entry(value: Any) -> Any:
    return {"files": value} if isinstance(value, str) else value


class Config(Section):
    """gpuci.yml"""

    targets: OneOrMore[AnyTarget] = Field(default_factory=list)
    """Where to run. With none: the local GPU, or the CPU if there is no GPU driver."""
    kernels: OneOrMore[
        Annotated[KernelEntry, BeforeValidator(_as_entry), AlsoAccepts({"type": "string"})]
    ] = Field(default_factory=list)
    """What to test. A file takes the settings of every entry that names it."""
    include: OneOrMore[Name] = Field(default_factory=list)
    """More files that builds need on a remote target, such as libraries."""
    nvcc_flags: Flags = Field(default=["-O3"])
    warmup_runs: Count = 3
    benchmark_runs: Runs = 10
    timeout: Seconds = 120
    """The limit for running a program or a launch: seconds, or a time like 2m."""
    build_timeout: Seconds = 600

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        seen = set()
        for index, target in enumerate(self.targets):
            if target.name in seen:
                message = f"an earlier target is also called `{target.name}`. Rename one."
                raise problem_at("targets", index, "name", message=message)
            seen.add(target.name)
        return self
