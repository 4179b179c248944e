"""For `gpuci gc`: the folders and processes that killed runs have left on a host."""

from gpuci.config.targets import Target
from gpuci.machine.client import AbandonedRun, Remote
from gpuci.machine.connection import connect
from gpuci.providers.acquire import reach
from gpuci.providers.leases.leftover import Leftover
from gpuci.worker.leftovers import sweep


async def sweep_folders(target: Target, removes: bool) -> list[Leftover]:
    if target.provider == "local":  # which need not be Linux, and so able to run a worker
        runs = [AbandonedRun(**each) for each in sweep(removes)]
    else:
        async with connect(await reach(target)) as connection:
            runs = await Remote(connection).sweep(removes)
    return [
        Leftover(target.name, "folder", run.folder, _cause(run), is_removed=run.is_removed)
        for run in runs
    ]


def _cause(run: AbandonedRun) -> str:
    outlived = f", and {run.processes} of its processes outlived it" if run.processes else ""
    return f"its run was killed{outlived}"
