"""The terminal's report of a result that may hold the jobs of several commands."""

from rich.text import Text

from gpuci.reports import kernels, matrix, suites
from gpuci.reports.console import make_console
from gpuci.reports.formatting import KINDS
from gpuci.results.model import RunResult

_PRINTERS = {"build": matrix, "test": kernels, "run": suites}


def print_report(result: RunResult, verbose: bool) -> None:
    console = make_console()
    present = dict.fromkeys(job.kind for job in result.jobs)
    kinds = [kind for kind in KINDS | present if kind in present]
    if len(kinds) == 1:
        _PRINTERS.get(kinds[0], kernels).print_report(result, verbose)
        return
    for kind in kinds:
        jobs = [job for job in result.jobs if job.kind == kind]
        used = {job.target for job in jobs}
        targets = [
            each.model_copy(update={"warnings": None})
            for each in result.targets
            if each.name in used
        ]
        console.print(Text(f"{KINDS.get(kind, kind)}\n", "bold underline"))
        part = result.model_copy(update={"jobs": jobs, "targets": targets, "errors": None})
        _PRINTERS.get(kind, kernels).print_report(part, verbose)
        console.print()
    if kinds:
        console.print(Text("In all\n", "bold underline"))
    kernels.print_verdict(console, result)
