"""gpuci action. It is internal: only action.yml calls it."""

import typer

from gpuci.cli.early_stop import no_stale_reports
from gpuci.cli.options import INTERRUPTED
from gpuci.errors import GpuciError

app = typer.Typer()


@app.command()
def prepare() -> None:
    from gpuci.github import action, runner

    try:
        action.prepare()
    except GpuciError as error:
        runner.annotate("error", runner.Annotation(str(error)))
        raise typer.Exit(1) from None


@app.command()
def run(context: typer.Context) -> None:
    from gpuci.github import action

    def gpuci(arguments: list[str]) -> None:
        """In this process, which is the only one that the runner signals."""
        with no_stale_reports(arguments):
            try:
                code = context.find_root().command.main(arguments, "gpuci", standalone_mode=False)
            except typer.TyperException as error:
                raise GpuciError(error.format_message()) from None
            if code == INTERRUPTED:
                raise KeyboardInterrupt

    action.run(gpuci)


@app.command()
def finish() -> None:
    from gpuci.github import action

    raise typer.Exit(0 if action.finish() else 1)
