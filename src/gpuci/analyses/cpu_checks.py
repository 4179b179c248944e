"""Turns what the cpu target saw of a program into findings and counts, with their lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gpuci.analyses.findings import locate
from gpuci.jobs.context import Workspace
from gpuci.machine.client import TOOL_ENV, TOOL_SECONDS, Transcript
from gpuci.results.model import Counts, Finding, KernelCounts, LineCounts, Location
from gpuci.results.readers.cpu_runtime import CountedAccess, CountedKernel, RawFinding, RawLocation
from gpuci.toolchains.cpu.instrumentation import Frame, lines_command, parse_lines
from gpuci.worker.protocol import Step

# Their accesses are the user's own, such as __ldg's.
_PLAIN_HEADERS = ("intrinsics.h", "float16.h")
_EXCUSES = {
    "only_tested": re.compile(r"\b(if|while)\b"),
    # Only the element's address is taken, or the index may just lead into the row before.
    "may_stay_inside": re.compile(r"(?<!&)&\w[\w.>-]*\[|\]\["),
}
_MOST_ADDRESSES = 50_000


class _Lines:
    def __init__(self, known: dict[str, list[Frame]]) -> None:
        self._known = known

    @classmethod
    async def look_up(cls, space: Workspace, run: Step, stacks: Iterable[list[str]]) -> "_Lines":
        addresses = list({address for stack in stacks for address in stack})[:_MOST_ADDRESSES]
        if not addresses:
            return cls({})
        command = lines_command(run.commands[0][0], addresses)
        step = replace(run, commands=[command], env=TOOL_ENV, timeout=TOOL_SECONDS, collect=None)
        transcript = Transcript()
        if not (await space.machine.remote.run(step, transcript)).succeeded:
            space.note("lines are missing, since addr2line did not run. Install binutils")
        return cls(parse_lines(transcript.text))

    def frames(self, stack: Sequence[str]) -> list[Frame]:
        return [frame for address in stack for frame in self._known.get(address, ())]

    def users(self, stack: Sequence[str]) -> Frame | None:
        return next((frame for frame in self.frames(stack) if frame.is_users), None)


async def findings_of(
    space: Workspace, run: Step, found: Sequence[RawFinding], allow_gpu_errors: bool
) -> list[Finding]:
    found = [each for each in found if not (each.is_refused and allow_gpu_errors)]
    sides = [side for each in found for side in (each, each.other) if side]
    lines = await _Lines.look_up(space, run, (side.frames for side in sides))

    def place(raw: RawLocation) -> Location:
        file, line = lines.users(raw.frames) or (raw.file, raw.line)
        return Location(file=file, line=line, block=raw.block, thread=raw.thread)

    def finding(raw: RawFinding) -> Finding:
        own, other = place(raw), place(raw.other) if raw.other else None
        sides = [own, other] if other else [own]
        for side in sides if raw.excuse else ():
            locate(side, space)
        is_excused = any(_EXCUSES[raw.excuse].search(side.source) for side in sides if side.source)
        return Finding(
            kind=raw.kind,
            severity="error" if raw.is_error and not is_excused else "warning",
            message=raw.message,
            kernel=raw.name,
            other=other,
            **dict(own),
        )

    return list(map(finding, found))


async def counts_of(
    space: Workspace, run: Step, kernels: Sequence[CountedKernel]
) -> list[KernelCounts]:
    stacks = (access.frames for kernel in kernels for access in kernel.accesses)
    lines = await _Lines.look_up(space, run, stacks)
    counts = []
    for kernel in kernels:
        by_line = defaultdict(list)
        for access in kernel.accesses:
            for frame in lines.frames(access.frames)[:1]:
                if not frame.is_users and not frame.file.endswith(_PLAIN_HEADERS):
                    access.left_out = "a library makes this access, in another way on a GPU"
            by_line[lines.users(access.frames) or Frame("", 0)].append(access)
        each_line = []
        for (file, line), accesses in sorted(by_line.items()):
            place = Location(file=file or None, line=line or None)
            locate(place, space)
            where = place.model_dump(include={"file", "line", "source"})
            each_line.append(LineCounts(**where, **dict(_add_up(accesses))))
        total = dict(_add_up(kernel.accesses))
        name = kernel.name or "?"
        counts.append(KernelCounts(kernel=name, launches=kernel.launches, lines=each_line, **total))
    return sorted(counts, key=lambda each: each.kernel)


def _add_up(accesses: Sequence[CountedAccess]) -> Counts:
    def totals(is_shared: bool) -> tuple[int | None, int | None]:
        own = [each for each in accesses if each.is_shared == is_shared]
        if any(each.left_out for each in own):
            return None, None
        return sum(each.requests for each in own), sum(each.cost for each in own)

    (global_requests, sectors), (shared_requests, conflicts) = totals(False), totals(True)
    return Counts(
        global_requests=global_requests,
        sectors=sectors,
        shared_requests=shared_requests,
        bank_conflicts=conflicts,
        left_out="; ".join(sorted({each.left_out for each in accesses} - {""})) or None,
    )
