"""The report of `gpuci gc`."""

import time

from rich.text import Text

from gpuci.providers.leases.leftover import Leftover, Sweep
from gpuci.reports.console import make_console
from gpuci.reports.table import print_table
from gpuci.util.text import one_line


def print_sweep(sweep: Sweep, removes: bool) -> None:
    console = make_console()
    if found := sorted(sweep.found, key=lambda each: (each.target, each.name, each.kind)):
        print_table(console, list(map(_row, found)))
        console.print()
    for error in sweep.errors:
        console.print(Text.assemble(("error", "bold red"), f": {one_line(error, 2000)}"))
    due = [each for each in sweep.found if each.cause]
    if due and removes:
        console.print(f"Removed {sum(each.is_removed for each in due)} of {len(due)}.")
    elif due:
        console.print(f"{len(due)} left behind. To remove them, run: gpuci gc --remove")
    elif sweep.searched and not sweep.errors:
        console.print(f"Nothing is left behind on {one_line(', '.join(sweep.searched))}.")


def _row(leftover: Leftover) -> dict[str, str]:
    target, name = one_line(leftover.target), one_line(leftover.name)
    return {"Target": target, "Kind": leftover.kind, "Name": name, "State": _state(leftover)}


def _state(leftover: Leftover) -> str:
    if leftover.cause:
        return f"{'removed' if leftover.is_removed else 'left'}: {leftover.cause}"
    until = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(leftover.expires))
    return f"spared: its run may last until {until}"
