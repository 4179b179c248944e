"""What `run` and `plan` share: the options that choose among suites."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gpuci.cli import options
from gpuci.errors import GpuciError

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.jobs.selection import Selection


@dataclass
class SuiteChoice:
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE...]", help="Default: every suite up to the level."),
    ] = None
    level: Annotated[
        int | None,
        Option(
            "-l", "--level", metavar="N", min=0, help="Run suites up to this level. Default: 1."
        ),
    ] = None
    tag: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help="Only suites with one of these tags. Repeats."),
    ] = None
    skip_tag: Annotated[
        list[str] | None,
        Option("--skip-tag", metavar="TAG", help="No suite with this tag. Repeats."),
    ] = None
    shard: Annotated[
        str | None, Option(metavar="K/N", help="Only the Kth of N shares of the jobs.")
    ] = None
    failed: Annotated[bool, Option("--failed", help="Only what failed when it last ran.")] = False
    failed_in: Annotated[
        Path | None, Option(metavar="RESULT", help="Only what failed in this --json file.")
    ] = None
    env: Annotated[
        list[str] | None,
        Option(
            "-e",
            "--env",
            metavar="NAME[=VALUE]",
            help="A variable for every job. It replaces a matrix's values. Repeats.",
        ),
    ] = None
    durations: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keep durations and failures here, not in the cache."),
    ] = None

    @property
    def narrows(self) -> bool:
        given = self.names, self.tag, self.skip_tag, self.shard, self.failed, self.failed_in
        return any((*given, self.env, self.level is not None))

    def history_path(self, project: "Project") -> Path:
        import hashlib

        from gpuci.util.folders import cache_folder

        identity = os.fsencode(project.folder / Path(project.file_name.rpartition(":")[2]).name)
        name = f"{hashlib.sha256(identity).hexdigest()[:24]}.json"
        return self.durations or cache_folder() / "history" / name

    def applied_to(self, selection: "Selection", project: "Project") -> "Selection":
        """An empty value is a workflow's unset input, and asks for nothing."""
        allowed = _allowed_variables(project, self.env) if selection.untrusted else self.env
        pairs = (options.parse("--env", _parse_variable, text) for text in allowed or () if text)
        return replace(
            selection,
            names=[name for name in self.names or () if name],
            level=self.level,
            tags=_split(self.tag),
            skipped_tags=_split(self.skip_tag),
            shard=options.parse("--shard", _parse_shard, self.shard or None),
            failed=self._failed_levels(project),
            env=dict(filter(None, pairs)),
            env_as_typed=self.env or (),
            known_targets=options.known_targets(project),
        )

    def _failed_levels(self, project: "Project") -> dict[str, int] | None:
        from gpuci.history.durations import History, failed_levels
        from gpuci.results.loading import load_result

        if not (path := self.failed_in):
            return History.load(self.history_path(project)).failed if self.failed else None
        if (saved := load_result(path)).errors and not saved.jobs:
            raise GpuciError(f"{path} names no job, since its run stopped early. Run them all.")
        return failed_levels(saved)


def _allowed_variables(project: "Project", given: list[str] | None) -> Iterator[str]:
    """A workflow uses one command line for forks too, so a refusal only warns."""
    from gpuci.jobs.secrets import Secrets
    from gpuci.jobs.trust import may_pass

    secrets = Secrets(project.config.secrets)
    for text in filter(None, given or ()):
        name, equals, value = text.partition("=")
        value = value if equals else os.getenv(name, "")
        if may_pass(name, value, secrets, is_written_out=bool(equals)):
            yield text
        else:
            would_pass = may_pass(name, value, secrets, is_written_out=True)
            fix = f" If it is no secret, write --env {name}=VALUE." if would_pass else ""
            typer.echo(f"warning: --untrusted leaves out --env {name}.{fix}", err=True)


def _split(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r" *([0-9]{1,6}) */ *([0-9]{1,6}) *", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"`{text}` is not a shard. Write 1/4, 2/4, 3/4 or 4/4.")
    return int(match[1]), int(match[2])


def _parse_variable(text: str) -> tuple[str, str]:
    from gpuci.credentials import check_not_ours

    name, has_value, value = text.partition("=")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("a name has letters, digits and _. Write NAME=VALUE, or NAME alone.")
    if not has_value and name not in os.environ:
        raise ValueError(f"{name} is not set here. Write {name}=VALUE.")
    return check_not_ours(name), value if has_value else os.environ[name]
