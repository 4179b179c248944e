"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from gpuci.config.load import Project
    from gpuci.config.targets import Target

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


def choose_targets(project: "Project", filters: list[str] | None) -> "list[Target]":
    from gpuci.plan.targets import default_targets, select_targets
    from gpuci.providers.local import has_gpu_driver

    targets = select_targets(
        default_targets(project.config.targets, has_gpu_driver()), filters or []
    )
    if not project.config.targets and not filters:
        using = (
            "there is no GPU driver here, so using cpu"
            if targets[0].device == "cpu"
            else "using this machine's GPU"
        )
        typer.echo(f"No targets are configured: {using}.", err=True)
    return targets


def here_or(project: "Project", filters: list[str] | None) -> "list[Target]":
    """For work that needs no GPU, which stays on this machine unless a target is named."""
    from gpuci.plan.targets import select_targets, this_machine

    here = this_machine(project.config.targets)
    if not any(filters or []):
        return [here]
    return select_targets([here, *project.config.targets], filters or [])
