"""gpuci cache"""

from typing import Annotated

from typer import Option

from gpuci.cli import options


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it.")] = False,
    target: Annotated[
        list[str] | None,
        Option("-t", "--target", metavar="NAME", help="There, not on this machine. Repeats."),
    ] = None,
    config: options.Config = None,
) -> None:
    """Show how much the cache holds, or clear it."""
    import asyncio

    from gpuci.config.load import load_project
    from gpuci.limits import describe_bytes
    from gpuci.machine.upkeep import measure_cache
    from gpuci.util.text import one_line

    for each in options.here_or(load_project(config), target):
        sizes = asyncio.run(measure_cache(each, clear))
        print(
            f"{one_line(each.name)}: "
            f"{'removed ' if clear else ''}{describe_bytes(sizes.build_bytes)} of "
            f"builds and {describe_bytes(sizes.file_bytes)} of uploaded files"
        )
