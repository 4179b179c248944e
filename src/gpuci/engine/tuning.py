"""Tunes a target's GPUs for one run. The worker undoes it, however the run ends."""

import re
from collections.abc import Callable, Sequence

from gpuci.config.targets import Tuning
from gpuci.devices.gpu import Gpu
from gpuci.devices.state import State, changes
from gpuci.engine.pool import GpuPool
from gpuci.engine.remote import Remote
from gpuci.engine.tasks import gather
from gpuci.errors import TargetError
from gpuci.text import one_line

# Both vendors' tools can refuse a change and still exit with 0.
_REFUSED = re.compile(r"(?:is |: )not supported|unable to|insufficient perm|permission den", re.I)


async def tune(remote: Remote, pool: GpuPool, wanted: Tuning, warn: Callable[[str], None]) -> None:
    """It only ever warns, since tests are worth running on a GPU that is not tuned."""
    cards = list({gpu.card: gpu for gpu in pool.gpus}.values())
    try:
        # First, so that what is read next is neither a live run's tuning nor a killed run's.
        claims = [remote.claim(_record_name(gpu)) for gpu in cards]
        is_ours = [await claim for claim in claims]
    except TargetError as error:
        warn(f"the GPUs are not tuned, since how to undo it could not be saved: {error}")
        return
    states, (found, _) = await pool.states(), await remote.ask(pool.tool_places)
    # sudo has a PATH of its own.
    tool = [*(["sudo", "-n"] if wanted.sudo else []), found.tool]
    work = []
    for gpu, ours in zip(cards, is_ours, strict=True):
        if ours and gpu.uuid in states:
            work.append(_tune_one(remote, tool, gpu, states[gpu.uuid], wanted, warn))
        else:
            unknown = f"{pool.tool_places[0]} does not tell its settings"
            reason = unknown if ours else "another run has tuned it"
            warn(f"GPU {gpu.index} is left as it is: {reason}")
    await gather(work)


async def _tune_one(
    remote: Remote,
    tool: Sequence[str],
    gpu: Gpu,
    state: State,
    wanted: Tuning,
    warn: Callable[[str], None],
) -> None:
    undoing: list[list[str]] = []
    for change in changes(gpu, state, wanted):
        if not change.arguments:
            warn(f"could not set {change.what}: the GPU does not tell what it is now")
            continue
        with_this = [[*tool, *arguments] for arguments in change.undoing] + undoing
        await remote.undo(_record_name(gpu), with_this)
        ending, said = await remote.ask(tool[:1], ["", *tool[1:], *change.arguments])
        if ending.succeeded and not _REFUSED.search(said):
            undoing = with_this
            continue
        # One that timed out may have taken effect all the same.
        undoing = with_this if ending.outcome == "timeout" else undoing
        await remote.undo(_record_name(gpu), undoing)
        fix = "" if wanted.sudo else ". If it needs root, set `tuning.sudo`"
        cause = said.strip().partition("\n")[0] or f"{tool[0]}: {ending.outcome.replace('_', ' ')}"
        warn(f"could not set {change.what} of GPU {gpu.index}: {one_line(cause, 200)}{fix}")


def _record_name(gpu: Gpu) -> str:
    return "tuning-" + re.sub(r"[^\w-]", "_", gpu.card)
