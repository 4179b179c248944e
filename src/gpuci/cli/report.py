"""gpuci report"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gpuci.cli import options


def report(
    *,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT...", help="Files that --json wrote, or folders of logs."),
    ],
    expect: Annotated[
        int | None, Option(metavar="N", min=1, help="Fail if there are fewer results.")
    ] = None,
    reports: options.Reports,
    log_dir: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Gather the merged result and the jobs' logs here."),
    ] = None,
    comment: Annotated[
        bool,
        Option("--comment", help="In a GitHub workflow, put it in the pull request's comment."),
    ] = False,
    verbose: Annotated[bool, Option("-v", "--verbose", help="Show more.")] = False,
) -> None:
    """Merge saved results into one report."""
    from gpuci.reports.terminal import print_report
    from gpuci.results.loading import find_results, gather, load_result, recover_cases
    from gpuci.results.merging import merge
    from gpuci.results.saving import FILE_NAME, save

    outputs = filter(None, (reports.json, log_dir and log_dir / FILE_NAME))
    result = merge([load_result(path) for path in find_results(paths, outputs)], expect)
    if result.trends:
        newest = str(result.commit)[:7]
        typer.echo(
            f"This reports on the newest commit, {newest}. --html draws the trends.", err=True
        )
    if log_dir:
        gather(result, log_dir)
    for job in result.jobs:
        if reports.junit or (job.tests and job.tests.skipped):
            job.cases = recover_cases(job)
    for path, render in reports.files().items():
        save(render(result), path)
    print_report(result, verbose)
    if comment:
        from gpuci.github.publish import comment_from_command_line

        comment_from_command_line(result)
    raise typer.Exit(0 if result.passed else 1)
