"""`suites:`"""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gpuci import credentials, limits
from gpuci.config.checks import FindingSettings
from gpuci.config.containers import Container
from gpuci.config.values import (
    ArchLimits,
    Arguments,
    Count,
    GpuCount,
    Name,
    OneOrMore,
    Seconds,
    Slots,
    Text,
    VariableName,
    lower,
    problem_at,
)
from gpuci.errors import did_you_mean

SecretName = Annotated[VariableName, AfterValidator(credentials.check_not_ours)]
FRAMEWORKS = ("pytest", "ctest", "gtest")
_FIRST_ARGUMENTS = {"ctest": "the build folder", "gtest": "the test program"}


class SuiteEntry(FindingSettings):
    """A command that tests something. It has one of `run`, `pytest`, `ctest` and `gtest`."""

    name: Name
    run: Text = ""
    """Shell commands. "$@" holds the arguments after --."""
    pytest: Arguments | None = None
    """pytest's arguments, such as a folder of tests."""
    ctest: Arguments | None = None
    """A CMake build folder, and then any arguments for ctest."""
    gtest: Arguments | None = None
    """A GoogleTest program, and then any arguments for it."""
    max_jobs: Annotated[Count, Field(ge=1)] | None = None
    """How many jobs `pytest`, `ctest` or `gtest` may make for each shard. Without it, up to 16."""
    toolkit: Annotated[Literal["stand-in", "real"], BeforeValidator(lower)] | None = None
    """On the cpu target, whether nvcc and hipcc are gpuci's, which build for the CPU."""
    allow_gpu_errors: bool = False
    """For tests that provoke GPU errors on purpose."""
    setup: Text | None = None
    """Shell commands that run once on each target. What they export is there for `run`."""
    working_directory: Name = "."
    """Where `run` runs, from the project's folder."""
    gpus: GpuCount | None = None
    """0, a number, or all. Without it: one on a GPU target, and none on a CPU."""
    slots_per_gpu: Slots | None = None
    """How many jobs may share each of its GPUs. Without it, the target says."""
    level: Count = 1
    """It runs when --level is at least this."""
    tags: OneOrMore[Name] = Field(default_factory=list)
    targets: OneOrMore[Name] = Field(default_factory=list)
    """The only targets that it runs on, as -t names them."""
    archs: ArchLimits = Field(default_factory=list)
    """The only architectures that it is for."""
    matrix: dict[VariableName, OneOrMore[Text]] = Field(default_factory=dict)
    """Variables and their values. It runs once for each combination."""
    items: OneOrMore[Name] = Field(default_factory=list)
    """Globs. Each file becomes a job, with its name in $GPUCI_ITEM."""
    items_from: Text | None = None
    """A command that prints one item a line, on the target, after `setup`."""
    needs: OneOrMore[Name] = Field(default_factory=list)
    """Suites that must pass first. Their artifacts are put in its tree."""
    submodules: OneOrMore[Name] = Field(default_factory=list)
    """Git submodules to check out first, if they are not there."""
    env: dict[VariableName, Text] = Field(default_factory=dict)
    secrets: OneOrMore[SecretName] = Field(default_factory=list)
    """Variables to pass on from gpuci's environment, and to mask in logs."""
    junit: OneOrMore[Name] = Field(default_factory=list)
    """The JUnit files that it must write, as files or globs."""
    metrics: OneOrMore[Name] = Field(default_factory=list)
    """The benchmark results that it must write, as files or globs. --base compares them."""
    artifacts: OneOrMore[Name] = Field(default_factory=list)
    """Files, folders and globs to bring back."""
    timeout: Seconds = 3600
    """The limit for each job."""
    setup_timeout: Seconds = 3600
    retries: Annotated[Count, Field(le=10)] = 0
    """A job that passes on a retry is flaky."""
    silence_warning: Seconds = 180
    """Warns when a job has printed nothing for this long."""
    core_dumps: bool = False
    container: Container | None = None

    @property
    def reports(self) -> list[str]:
        return [*self.junit, *self.metrics]

    @property
    def framework(self) -> str | None:
        """The key that stands in place of `run`."""
        return next((key for key in FRAMEWORKS if getattr(self, key) is not None), None)

    @property
    def lists_on_target(self) -> bool:
        return bool(self.items_from or self.framework)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if self.framework:
            self._check_framework(self.framework)
        elif "run" not in self.model_fields_set:
            message = "`run` is missing. Add it, or give `pytest`, `ctest` or `gtest` a value."
            raise problem_at(message=message)
        elif self.max_jobs:
            message = "this is only for `pytest`, `ctest` and `gtest`. Remove it."
            raise problem_at("max_jobs", message=message)
        elif not self.run.strip():
            raise problem_at("run", message="this is empty, and would pass. Give a command.")
        if self.items and self.items_from:
            raise problem_at("items_from", message="`items` is set too. Keep one of the two.")
        if self.items or self.items_from:
            self._check_items()
        for name, values in self.matrix.items():
            if not values or len(set(values)) < len(values):
                raise problem_at("matrix", name, message="give one value or more, all different.")
        if prod(map(len, self.matrix.values())) > limits.JOBS:
            message = f"this has more than {limits.JOBS:,} combinations, the limit."
            raise problem_at("matrix", message=message)
        for name in set(self.secrets) & {*self.env, *self.matrix}:
            message = f"{name} has a value in this file too, where it is no secret. Remove that."
            raise problem_at("secrets", message=message)
        return self

    def _check_framework(self, key: str) -> None:
        for other in ("run", *FRAMEWORKS):
            if other != key and other in self.model_fields_set:
                raise problem_at(other, message=f"`{key}` is set too. Keep one of the two.")
        for other in ("items", "items_from", "junit"):
            if getattr(self, other):
                message = f"`{key}` finds the tests and their report by itself. Remove this."
                raise problem_at(other, message=message)
        first = next(iter(getattr(self, key)), "")
        if key in _FIRST_ARGUMENTS and (not first or first.startswith("-")):
            raise problem_at(key, message=f"this must start with {_FIRST_ARGUMENTS[key]}.")

    def _check_items(self) -> None:
        if "GPUCI_ITEM" not in self.run:
            message = 'every item would run the same thing. Pass "$GPUCI_ITEM" to the command.'
            raise problem_at("run", message=message)
        for pattern in self.junit:
            if not re.search(r"\$\{?GPUCI_(OUTPUT|ITEM)\b", pattern):
                message = (
                    f"the items would all write {pattern}. Have each write its own, "
                    "such as $GPUCI_OUTPUT/report.xml."
                )
                raise problem_at("junit", message=message)


def check_needs(suites: Sequence[SuiteEntry]) -> None:
    needs = {suite.name: suite.needs for suite in suites}
    for index, suite in enumerate(suites):
        for name in suite.needs:
            if name not in needs:
                message = f"there is no suite `{name}`. {did_you_mean(name, needs)}"
                raise problem_at("suites", index, "needs", message=message)
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        message = f"these wait for each other: {' needs '.join(circle)}. Remove one."
        raise problem_at("suites", list(needs).index(circle[0]), "needs", message=message) from None
