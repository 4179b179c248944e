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

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "-c", "--config", metavar="FILE", help="The config. Default: the nearest gpuci.yml."
    ),
]
TargetOption = Annotated[
    list[str] | None,
    typer.Option(
        "-t",
        "--target",
        metavar="NAME",
        help="A target's name, or part of a name or gpu. Repeats. `cpu` always exists.",
    ),
]


def parse_option(name: str, parse: Callable[[object], T], text: str | None) -> T | None:
    try:
        return None if text is None else parse(text)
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
