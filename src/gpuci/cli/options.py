"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.config.targets import Target
    from gpuci.machine.container_choice import ImageChoice

T = TypeVar("T")

INTERRUPTED = 130

Config = Annotated[
    Path | None,
    typer.Option(
        "-c", "--config", metavar="FILE", help="The config. Default: the nearest gpuci.yml."
    ),
]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "-t",
        "--target",
        metavar="NAME",
        help="A target's name, or part of a name or gpu. Repeats. `cpu` always exists.",
    ),
]
Json = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the result here.")]
Junit = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write every job's tests here, as JUnit XML.")
]
Markdown = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a report here, as Markdown.")
]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a report here, as one web page.")
]
Untrusted = Annotated[
    bool,
    typer.Option("--untrusted", help="For a fork's change: no GPU, other machine or secret."),
]
Deadline = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="The limit for the whole run, reports included."),
]
Image = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Use this container image, or with `none` no container."),
]
ConfigRef = Annotated[
    str | None,
    typer.Option(metavar="REF", help="Read the config from this git ref, not from the checkout."),
]
LogFolder = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Keep the logs here, not in the cache.")
]
FailOnSkip = Annotated[bool, typer.Option("--fail-on-skip", help="Fail if anything is skipped.")]
NoCache = Annotated[
    bool, typer.Option("--no-cache", help="Neither read nor write the build cache.")
]


def parse(name: str, convert: Callable[[str], T], text: str | None) -> T | None:
    try:
        return None if text is None else convert(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=f"'{name}'") from None


def load(path: Path | None, revision: str | None, no_cache: bool = False) -> "Project":
    from gpuci.config.load import load_project
    from gpuci.project.config_at_ref import load_project_at

    project = load_project_at(revision, path) if revision else load_project(path)
    if no_cache:
        return replace(project, config=project.config.model_copy(update={"cache_size": 0}))
    return project


def seconds(name: str, text: str | None) -> float | None:
    from gpuci.config.values import parse_seconds

    return parse(name, parse_seconds, text)


def image_choice(project: "Project", override: str | None) -> "ImageChoice":
    from gpuci.machine.container_choice import ImageChoice
    from gpuci.project import git

    has_map = any(set(each.image) - {"default"} for each in project.config.containers)
    return ImageChoice(override or None, git.branch(project.folder) if has_map else None)


def known_targets(project: "Project") -> "list[Target]":
    from gpuci.jobs.select_targets import default_targets
    from gpuci.providers.local import has_gpu_driver

    return default_targets(project.config.targets, has_gpu_driver())


def choose_targets(
    project: "Project", filters: list[str] | None, untrusted: bool = False
) -> "list[Target]":
    from gpuci.jobs.select_targets import CPU, FALLBACK, select_targets, with_one_like

    targets = select_targets(known_targets(project), filters or [])
    if not project.config.targets and not any(filters or ()):
        targets = [FALLBACK] if targets == [CPU] and not untrusted else targets
        using = (
            "there is no GPU driver here, so using cpu"
            if targets[0].device == "cpu"
            else "using this machine's GPU"
        )
        typer.echo(f"No targets are configured: {using}.", err=True)
    return with_one_like(CPU, targets) if untrusted else targets


def here_or(
    project: "Project", filters: list[str] | None, untrusted: bool = False
) -> "list[Target]":
    """For work that needs no GPU, which stays on this machine unless a target is named."""
    from gpuci.jobs.select_targets import select_targets, this_machine, with_one_like

    here = this_machine(project.config.targets)
    if not any(filters or []):
        return [here]
    targets = select_targets([here, *project.config.targets], filters or [])
    return with_one_like(here, targets) if untrusted else targets
