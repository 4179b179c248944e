"""gpuci exec"""

from typing import Annotated

import typer
from typer import Option

from gpuci.cli import options


def exec_(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND...", help="What to run.")],
    gpus: Annotated[str, Option(metavar="N|all", help="How many GPUs it needs.")] = "1",
    slots: Annotated[
        int | None,
        Option(
            metavar="K",
            min=1,
            max=256,
            help="How many share each GPU. Default: the local target's slots_per_gpu, else 1.",
        ),
    ] = None,
    config: options.Config = None,
) -> None:
    """Wait for a GPU slot on this machine, and run a command in it."""
    import os

    from gpuci.config.values import parse_gpu_count

    count = options.parse("--gpus", parse_gpu_count, gpus)
    # A suite's job holds its GPUs already, and can only divide those.
    if inner := os.environ.get("GPUCI_EXEC"):
        flags = [f"--gpus={count}", *([f"--slots={slots}"] if slots else [])]
        os.execv(inner, [inner, *flags, "--", *command])

    from gpuci.config.load import load_project
    from gpuci.jobs.select_targets import this_machine
    from gpuci.machine.gpus.exec import run_in_slot

    configured = load_project(config).config.targets
    here = this_machine([target for target in configured if target.device == "gpu"])
    wanted = count if isinstance(count, int) else None
    raise typer.Exit(run_in_slot(command, here, wanted, slots or here.slots_per_gpu))
