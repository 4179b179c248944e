"""The list of commands."""

from typing import Annotated

import typer
from typer import Option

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
from gpuci.cli.options import with_groups

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(with_groups(test.test))
app.command()(with_groups(build.build))
app.command(cls=run.WithArguments)(with_groups(run.run))
app.command("exec", context_settings={"allow_interspersed_args": False})(exec.exec_)
for command in (
    *(plan.plan, report.report, check.check, gc.gc, targets.targets),
    *(init.init, cache.cache, schema.schema, include.include),
):
    app.command()(with_groups(command))
app.add_typer(action.app, name="action", hidden=True)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gpuci {gpuci.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Build, check and time CUDA and HIP kernels, and run test suites: on GPUs, or with none."""
