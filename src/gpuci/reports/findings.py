"""What every report says of a finding. One that several jobs share is told once."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gpuci.results.model import Finding, JobResult, Location, RunResult
from gpuci.util.text import one_line

Level = Literal["error", "warning", "suppressed"]

_GRAVEST_FIRST: tuple[Level, ...] = ("error", "warning", "suppressed")
_OTHER_SIDES = {
    "race": "the other access",
    "barrier_divergence": "the other barrier",
    "use_after_free": "it was freed here",
}
_COLUMNS = 88
_MESSAGE_CHARACTERS = 600
_CODE_CHARACTERS = 160
_TALLY = r" \(\d+ of \d+ launches passed\)"


class Piece(NamedTuple):
    text: str
    role: Level | Literal["place", "aside", "plain"] = "plain"


@dataclass(frozen=True)
class Shared:
    """A finding as the first of its jobs has it."""

    finding: Finding
    jobs: list[JobResult]

    @property
    def job(self) -> JobResult:
        return self.jobs[0]

    @property
    def level(self) -> Level:
        return level(self.finding)

    @property
    def is_failure(self) -> bool:
        """If so, reports tell of it with that job."""
        return self.finding.fails and self.job.status.is_failure

    @property
    def warns(self) -> bool:
        return not (self.is_failure or self.finding.suppressed)


def level(finding: Finding) -> Level:
    return "suppressed" if finding.suppressed else finding.severity


def gravest_first(job: JobResult) -> list[Finding]:
    return sorted(job.findings or (), key=lambda each: _GRAVEST_FIRST.index(level(each)))


def identity(job: JobResult, finding: Finding) -> Hashable:
    """Threads and addresses differ from target to target, and a race's sides can swap."""
    places = frozenset((job.source_path(s.file) or s.file, s.line) for s in finding.sides)
    return finding.kind, places, None if finding.line else (job.name, finding.message)


def distinct(result: RunResult) -> list[Shared]:
    """Each as the job that makes the most of it has it. The gravest come first."""
    pairs = [(job, each) for job in result.jobs for each in job.findings or ()]
    pairs.sort(key=lambda p: (_GRAVEST_FIRST.index(level(p[1])), not p[0].status.is_failure))
    alike = defaultdict(list)
    for job, finding in pairs:
        alike[identity(job, finding)].append((job, finding))
    return [Shared(each[0][1], [job for job, _ in each]) for each in alike.values()]


def beyond_findings(job: JobResult, message: str) -> str:
    """What a job's or a launch's message adds to the findings that are shown beside it."""
    for each in job.findings or ():
        before, found, after = message.partition(each.summary)
        ending = re.fullmatch(rf"(?: \(and \d+ more\))?({_TALLY})?", after)
        is_launch = any(before == f"{launch.name}: " for launch in job.launches or ())
        if found and ending and (is_launch or not before):
            return f"{before}{brief(each)}{ending[1]}" if ending[1] else ""
    return message


def is_the_reason(job: JobResult) -> bool:
    """Whether its message tells of a finding, and of nothing else."""
    return beyond_findings(job, job.message) != job.message


def launch_message(job: JobResult, message: str) -> str:
    """For one launch among several, which must still say which finding is its own."""
    own = (each for each in job.findings or () if message.startswith(each.summary))
    return beyond_findings(job, message) or next(map(brief, own), "")


def brief(finding: Finding) -> str:
    return f"{finding.kind} at {finding.where}" if finding.where else finding.kind


def other_side(finding: Finding) -> str:
    return _OTHER_SIDES.get(finding.kind, "see also")


def as_text(finding: Finding) -> str:
    return "\n".join("".join(piece.text for piece in line) for line in lines(finding))


def lines(finding: Finding) -> Iterator[list[Piece]]:
    """In the manner of a compiler, so that editors and terminals make links of its places."""
    if reason := finding.suppressed:
        yield _heading(finding, "suppressed", f"{finding.kind} ({one_line(reason, 300)})")
        return
    kernel = f" in {one_line(finding.kernel, _CODE_CHARACTERS)}" if finding.kernel else ""
    yield [*_heading(finding, finding.severity, finding.kind + kernel), _thread(finding)]
    message = one_line(finding.message, _MESSAGE_CHARACTERS)
    for text in textwrap.wrap(
        message, _COLUMNS - 2, break_long_words=False, break_on_hyphens=False
    ):
        yield [Piece(f"  {text}")]
    digits = max(len(str(side.line or "")) for side in finding.sides)
    yield from _source(finding, digits)
    if other := finding.other:
        yield [*_heading(other, "aside", other_side(finding)), _thread(other)]
        yield from _source(other, digits)


def _heading(place: Location, role: Level | Literal["aside"], text: str) -> list[Piece]:
    where = [Piece(f"{one_line(place.where, 200)}: ", "place")] if place.where else []
    return [*where, Piece("note" if role == "aside" else role, role), Piece(f": {text}")]


def _thread(place: Location) -> Piece:
    indices = {"block": place.block, "thread": place.thread}
    said = (f", {name} ({','.join(map(str, at))})" for name, at in indices.items() if at)
    return Piece("".join(said), "aside")


def _source(place: Location, digits: int) -> Iterator[list[Piece]]:
    if place.source:
        margin = Piece(f"  {place.line or '':>{digits}} | ", "aside")
        yield [margin, Piece(one_line(place.source, _CODE_CHARACTERS))]
