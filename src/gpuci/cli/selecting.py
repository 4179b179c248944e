"""What `run` and `plan` share: the options that choose among suites."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpuci.cli import options
from gpuci.errors import GpuciError

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.jobs.selection import Selection

Suites = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SUITE...]", help="Default: every suite up to the level."),
]
Level = Annotated[
    int | None,
    typer.Option(
        "-l", "--level", metavar="N", min=0, help="Run suites up to this level. Default: 1."
    ),
]
Tags = Annotated[
    list[str] | None,
    typer.Option("--tag", metavar="TAG", help="Only suites with one of these tags. Repeats."),
]
SkippedTags = Annotated[
    list[str] | None,
    typer.Option("--skip-tag", metavar="TAG", help="No suite with this tag. Repeats."),
]
Shard = Annotated[
    str | None, typer.Option(metavar="K/N", help="Only the Kth of N shares of the jobs.")
]
Failed = Annotated[bool, typer.Option("--failed", help="Only what failed when it last ran.")]
FailedIn = Annotated[
    Path | None, typer.Option(metavar="RESULT", help="Only what failed in this --json file.")
]
Env = Annotated[
    list[str] | None,
    typer.Option(
        "-e",
        "--env",
        metavar="NAME[=VALUE]",
        help="A variable for every job. It replaces a matrix's values. Repeats.",
    ),
]
Durations = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Keep durations and failures here, not in the cache."),
]


def history_path(project: "Project", chosen: Path | None) -> Path:
    import hashlib

    from gpuci.jobs.log import cache_folder

    identity = os.fsencode(project.folder / Path(project.file_name.rpartition(":")[2]).name)
    return (
        chosen or cache_folder() / "history" / f"{hashlib.sha256(identity).hexdigest()[:24]}.json"
    )


def select(
    project: "Project",
    *,
    names: list[str] | None,
    level: int | None,
    tags: list[str] | None,
    skipped_tags: list[str] | None,
    shard: str | None,
    failed: dict[str, int] | None,
    env: list[str] | None,
    image: str | None,
    untrusted: bool,
) -> "Selection":
    """An empty value is a workflow's unset input, and asks for nothing."""
    from gpuci.jobs.selection import Selection

    allowed = _allowed_variables(project, env) if untrusted else env
    pairs = (options.parse("--env", _parse_variable, text) for text in allowed or () if text)
    return Selection(
        names=[name for name in names or () if name],
        level=level,
        tags=_split(tags),
        skipped_tags=_split(skipped_tags),
        shard=options.parse("--shard", _parse_shard, shard or None),
        failed=failed,
        env=dict(filter(None, pairs)),
        env_as_typed=env or (),
        known_targets=options.known_targets(project),
        untrusted=untrusted,
        images=options.image_choice(project, image),
    )


def failed_levels(history: Path | None, result: Path | None) -> dict[str, int] | None:
    from gpuci.history import durations as earlier
    from gpuci.results.loading import load_result

    if result:
        saved = load_result(result)
        if saved.errors and not saved.jobs:
            raise GpuciError(f"{result} names no job, since its run stopped early. Run them all.")
        return earlier.failed_levels(saved)
    return earlier.History.load(history).failed if history else None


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
