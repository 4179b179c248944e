"""The command line. Each command imports what is heavy only when it runs."""

import atexit
import sys
from gc import freeze, set_threshold
from typing import Annotated

import typer

import gpuci
from gpuci.cli import (
    action,
    build,
    cache,
    check,
    exec,
    gc,
    include,
    init,
    plan,
    report,
    run,
    schema,
    targets,
    test,
)
from gpuci.errors import GpuciError
from gpuci.text import for_log, printable

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(test.test)
app.command()(build.build)
app.command(cls=run.WithArguments)(run.run)
app.command("exec", context_settings={"allow_interspersed_args": False})(exec.exec_)
for command in (
    *(plan.plan, report.report, check.check, gc.gc, targets.targets),
    *(init.init, cache.cache, schema.schema, include.include),
):
    app.command()(command)
app.add_typer(action.app, name="action", hidden=True)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gpuci {gpuci.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Build, check and time CUDA and HIP kernels, and run test suites: on GPUs, or with none."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A program's output may hold characters that this terminal's encoding lacks.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make many objects and little garbage, and collecting at exit is time wasted.
    set_threshold(100_000)
    atexit.register(freeze)
    try:
        app(prog_name="gpuci")
    except (GpuciError, OSError) as error:
        sys.exit(
            "\n".join(f"error: {line}" for line in for_log(printable(str(error))).splitlines())
        )
