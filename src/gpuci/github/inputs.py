"""The Action's inputs, less its secrets, and the command line that they stand for."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from gpuci.errors import GpuciError
from gpuci.util.text import one_line

# Each input that is an option, and the commands that take it.
_OPTIONS = {
    "config": ("test", "build", "run", "plan"),
    "target": ("test", "build", "run", "plan"),
    "arch": ("test", "build", "plan"),
    "base": ("test", "build", "run"),
    "runs": ("test",),
    "warmup": ("test",),
    "level": ("run", "plan"),
    "shard": ("run",),
}
_OPERANDS = {"kernel": ("test", "build"), "suites": ("run", "plan"), "reports": ("report",)}


class Inputs(BaseModel):
    command: Literal["test", "build", "run", "plan", "report"] = "test"
    kernel: str = ""
    suites: str = ""
    reports: str = ""
    config: str = ""
    target: str = ""
    arch: str = ""
    base: str = ""
    runs: str = ""
    warmup: str = ""
    level: str = ""
    shard: str = ""
    args: str = ""
    known_hosts: str = ""
    name: str = ""
    post_comment: bool = True
    fail_on_error: bool = True
    allow_forks: Literal["false", "cpu", "true"] = "false"
    cache: Literal["auto", "github", "none"] = "auto"

    @field_validator("command", "allow_forks", "cache", mode="before")
    @classmethod
    def _in_any_case(cls, text: str) -> str:
        return text.lower()

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Inputs":
        """An empty input is one that was not given."""
        given = {name: env.get(f"GPUCI_{name.upper()}", "").strip() for name in cls.model_fields}
        try:
            return cls.model_validate({name: text for name, text in given.items() if text})
        except ValidationError as error:
            first = error.errors()[0]
            name, expected = str(first["loc"][0]), first.get("ctx", {}).get("expected")
            raise GpuciError(
                f"the input `{name.replace('_', '-')}` is `{one_line(given[name], 60)}`, "
                f"but must be {expected or 'true or false'}."
            ) from None

    @property
    def runs_code(self) -> bool:
        return self.command in ("test", "build", "run")

    def arguments(self) -> list[str]:
        """All that follows the command's name."""
        for name, commands in (_OPTIONS | _OPERANDS).items():
            if getattr(self, name) and self.command not in commands:
                raise GpuciError(
                    f"the input `{name}` is for `command: {'` or `'.join(commands)}`, "
                    f"and this is `{self.command}`. Set `command`, or remove `{name}`."
                )
        if self.command == "report" and not self.reports:
            raise GpuciError("`command: report` needs the input `reports`, such as a folder.")
        values = {name: [getattr(self, name)] for name in _OPTIONS}
        values |= {"target": _listed(self.target), "arch": self.arch.splitlines()}
        options = [f"--{name}={each}" for name in values for each in values[name] if each]
        operands = [*_paths("kernel", self.kernel), *_paths("reports", self.reports)]
        operands += _listed(self.suites)
        if dashed := next((each for each in operands if each.startswith("-")), None):
            raise GpuciError(f"`{dashed}` would be taken for an option. Put options in `args`.")
        more = _words("args", self.args.replace("\\\n", " "))
        for word in more[: more.index("--")] if "--" in more else more:
            if word.partition("=")[0] == "--log-dir":
                raise GpuciError("`args` cannot move the logs. The output `folder` has them.")
        return [*options, *operands, *more]


def _listed(text: str) -> list[str]:
    return [part.strip() for part in re.split(r"[,\n]", text) if part.strip()]


def _paths(name: str, text: str) -> Iterator[str]:
    """A line is one path if a file matches all of it. Otherwise it is split as a shell would."""
    for line in filter(None, map(str.strip, text.splitlines())):
        pattern = line.removeprefix("!")
        is_one = os.path.exists(pattern) or any(glob.iglob(pattern, recursive=True))
        for word in [line] if is_one else _words(name, line):
            # `test` and `build` take globs themselves.
            yield from (name == "reports" and sorted(glob.glob(word, recursive=True))) or [word]


def _words(name: str, text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise GpuciError(f"the input `{name}` cannot be split into words: {error}.") from None
