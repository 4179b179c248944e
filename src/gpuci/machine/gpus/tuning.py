"""Tunes a target's GPUs for one run. The worker undoes it, however the run ends."""

import re
from collections.abc import Callable, Sequence

from gpuci.config.targets import Tuning
from gpuci.devices.gpu import Gpu
from gpuci.devices.tools import Changes
from gpuci.errors import TargetError
from gpuci.machine.client import Remote
from gpuci.machine.gpus.health import GpuPool
from gpuci.util.tasks import gather
from gpuci.util.text import one_line

# Both vendors' tools can refuse a change and still exit with 0.
_REFUSED = re.compile(
    r"(?:is |: )not supported|unable to|must be between|insufficient perm|permission den", re.I
)
# What amd-smi says to the arguments of another of its versions.
_WRONG_FORM = re.compile(r"invalid|not of valid|expected \w+ argument", re.I)


async def tune(remote: Remote, pool: GpuPool, wanted: Tuning, warn: Callable[[str], None]) -> None:
    """A failure is only a warning, since tests are worth running on a GPU that is not tuned."""
    # Of a card's partitions, only the first has its settings.
    cards = list({gpu.card: gpu for gpu in reversed(pool.gpus)}.values())[::-1]
    try:
        # Claim before reading the settings, which could otherwise be another run's tuning.
        claims = [remote.claim(_record_name(gpu)) for gpu in cards]
        is_ours = [await claim for claim in claims]
    except TargetError as error:
        warn(f"the GPUs are not tuned, since how to undo it could not be saved: {error}")
        return
    states = await pool.states(for_tuning=True)
    found, _ = await remote.ask(pool.tool.places)
    # sudo has a PATH of its own.
    tool = [*(["sudo", "-n"] if wanted.sudo else []), found.tool]
    work = []
    for gpu, ours in zip(cards, is_ours, strict=True):
        if ours and gpu.uuid in states:
            changes = pool.tool.changes(states[gpu.uuid], wanted)
            work.append(_tune_one(remote, tool, gpu, changes, warn))
        else:
            unknown = "the vendor's tool does not tell its settings"
            reason = unknown if ours else "another run has tuned it"
            warn(f"GPU {gpu.index} is left as it is: {reason}")
    await gather(work)


async def _tune_one(
    remote: Remote, tool: Sequence[str], gpu: Gpu, changes: Changes, warn: Callable[[str], None]
) -> None:
    undoing: list[list[str]] = []
    for what, ways in changes:
        cause = "the GPU does not tell what it is now"
        for change in ways:
            with_this = [[*tool, *arguments] for arguments in change.undoing] + undoing
            await remote.undo(_record_name(gpu), with_this)
            ending, said = await remote.ask(tool[:1], ["", *tool[1:], *change.arguments])
            if ending.succeeded and not _REFUSED.search(said):
                undoing = with_this
                break
            # A change that timed out may still have taken effect.
            undoing = with_this if ending.outcome == "timeout" else undoing
            await remote.undo(_record_name(gpu), undoing)
            if change is ways[0] or not _WRONG_FORM.search(said):
                cause = _cause(said) or f"{tool[0]}: {ending.outcome.replace('_', ' ')}"
                cause += "" if tool[0] == "sudo" else ". If it needs root, set `tuning.sudo`"
        else:
            warn(f"could not set {what} of GPU {gpu.index}: {cause}")


def _cause(said: str) -> str:
    lines = said.strip().splitlines() or [""]
    return one_line(next(filter(_REFUSED.search, lines), lines[0]).strip(), 200)


def _record_name(gpu: Gpu) -> str:
    return "tuning-" + re.sub(r"[^\w-]", "_", gpu.card)
