"""What `test`, `build` and `run` share for --base."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gpuci.engine.request import BaseRequest

Base = Annotated[
    str | None,
    typer.Option(metavar="REF", help="Compare with this git ref. main... is the fork point."),
]
Force = Annotated[
    bool, typer.Option("--force-compare", help="With --base, time even what has not changed.")
]


def request(ref: str | None, is_forced: bool = False) -> "BaseRequest | None":
    from gpuci.engine.request import BaseRequest

    if is_forced and not ref:
        raise typer.BadParameter("this needs --base.", param_hint="'--force-compare'")
    if ref == "":
        typer.echo("warning: --base is empty, so nothing is compared.", err=True)
    return BaseRequest(ref, is_forced) if ref else None
