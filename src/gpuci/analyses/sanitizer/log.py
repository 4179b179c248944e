"""Reads the log of one of compute-sanitizer's tools. What it cannot read is kept, not dropped."""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from gpuci.analyses.sanitizer.frames import Frame, in_project, read_frame, read_test
from gpuci.results.finding_kinds import FindingKind
from gpuci.results.model import Finding, Location

_PREFIX = "========="
_COUNT = r"(\d[\d,.]{0,25})"
_ADDRESS = r"(0x[0-9a-f]{1,16})"
_INDEX = r"\((\d{1,10}), ?(\d{1,10}), ?(\d{1,10})\)"
_SUMMARY = re.compile(
    rf"ERROR SUMMARY: {_COUNT} errors?$"
    rf"|RACECHECK SUMMARY: .* \({_COUNT} errors?, {_COUNT} warnings?\)$"
)
_SKIPPED = re.compile(rf"{_COUNT} \w+ (?:were|was) skipped")
_SAYS_NOTHING = re.compile(r"COMPUTE-SANITIZER$|\w+ SUMMARY: .* not printed")
_PROGRAM_FAILED = re.compile(r"Target application returned an error|.*process didn't terminate")
_NO_CUDA = re.compile(r".*Target application terminated before first instrumented API call")
_RACE = re.compile(
    r"(error|warn)\w*: ?(?:\(.*?\) )?Race reported between (\w+) access at (.*)", re.I
)
_RACE_PARTNER = re.compile(r"and (\w+) access at (.*?)(?: \[[^]]* hazards?\])?$")
_ACCESS = re.compile(rf"__(\w+)__ (?:memory )?(.+) of size {_COUNT}")
# A report takes the first kind whose words are in its heading, or in its line about the address.
_KINDS: dict[FindingKind, str] = {
    "use_after_free": r"use-after-free|after it is free|double free",
    "uninitialized_read": r"^uninitialized ",
    "barrier_divergence": r"^\w+ error detected\. |^deadlock detected",
    "race": r"^potential invalid __shared__",
    "misaligned": r"misaligned",
    "wrong_address_space": r"invalid address space",
    "out_of_bounds": r"^invalid __|out of bounds|out-of-range|illegal address|before-alloc",
}
# Further than this from an allocation, an address is unlikely to have been meant for it.
_NEAR_BYTES = 1 << 20

Locate = Callable[[str], str | None]
_Severity = Literal["error", "warning"]


@dataclass
class Log:
    # Once for each place.
    findings: list[Finding] = field(default_factory=list)
    # What a kernel did that is no kind of finding, such as overflowing its stack.
    faults: list[str] = field(default_factory=list)
    # Whatever else the tool said, such as that it does not support the device.
    complaints: list[str] = field(default_factory=list)
    program_failed: bool = False
    has_summary: bool = False
    # How many more problems the summary counts than the log describes.
    unseen_errors: int = 0
    unseen_warnings: int = 0

    @property
    def saw_no_cuda(self) -> bool:
        """Whether all that the log says is that the command ran well, and never called CUDA."""
        is_all = all(map(_NO_CUDA.match, self.complaints)) and not (self.findings or self.faults)
        return bool(self.complaints) and is_all and not self.program_failed


def read_log(text: str, sources: Collection[str]) -> Log:
    """`sources` are the project's files, whose lines are preferred to those of the toolkit."""
    log, seen, skipped = Log(), dict[tuple[str, ...], str](), 0
    locate = functools.cache(lambda file: in_project(file, sources))
    unseen = {"error": 0, "warning": 0}
    for heading, *details in _reports(text):
        if summary := _SUMMARY.match(heading):
            log.has_summary = True
            unseen["error"] += _number(summary[1] or summary[2])
            unseen["warning"] += _number(summary[3] or "0")
        elif overflow := _SKIPPED.match(heading):
            skipped += _number(overflow[1])
        elif _PROGRAM_FAILED.match(heading):
            log.program_failed = True
        elif not _SAYS_NOTHING.match(heading):
            key = (heading, *_frame_texts(details), *filter(_RACE_PARTNER.match, details))
            known = len(log.findings)
            seen[key] = seen.get(key) or _enter(log, heading, details, locate)
            for finding in log.findings[known:]:
                finding.test = read_test(details)
            unseen[seen[key]] -= 1
    log.unseen_errors = max(unseen["error"], 0) + skipped
    log.unseen_warnings = max(unseen["warning"], 0)
    return log


def _reports(text: str) -> list[list[str]]:
    """Each is a heading, and the indented lines after it."""
    reports: list[list[str]] = []
    for line in (each.removeprefix(_PREFIX) for each in text.split("\n")):
        if line.strip() and line.startswith("   ") and reports:
            reports[-1].append(line.strip())
        elif line.strip():
            reports.append([line.strip()])
    return reports


def _enter(log: Log, heading: str, details: Sequence[str], locate: Locate) -> str:
    """Adds one report to the log. Returns the severity under which the summary counts it."""
    if race := _RACE.match(heading):
        races = list(_races(race, details, locate))
        log.findings += races
        return races[0].severity
    frames = list(map(read_frame, _frame_texts(details)))
    if not frames and not re.match("deadlock", heading, re.I):
        log.complaints.append(heading)
        return "error"
    kernel = next((each.function for each in reversed(frames) if each.function), None)
    place = Location(**_place(frames, locate), **_thread(details))
    of_address = [each for each in details if re.match("Address |Access (at|to) |and is ", each)]
    said = "\n".join([heading, *of_address])
    kind = next((kind for kind, words in _KINDS.items() if re.search(words, said, re.I)), None)
    if not kind:
        log.faults.append(": ".join(filter(None, (place.where, heading))))
    elif not (kernel or "").startswith("gpuci::detail::"):  # the harness's own, for timing
        severity: _Severity = "warning" if kind == "uninitialized_read" else "error"
        message = _explain(kind, heading, said)
        log.findings.append(
            Finding(kind=kind, severity=severity, message=message, kernel=kernel, **dict(place))
        )
    return "error"


def _races(heading: re.Match[str], details: Sequence[str], locate: Locate) -> Iterator[Finding]:
    severity: _Severity = "error" if heading[1][0] in "Ee" else "warning"
    access, frame = heading[2], read_frame(heading[3])
    partners = [match.groups() for match in map(_RACE_PARTNER.match, details) if match]
    whose = "by another thread" if severity == "error" else "by another thread of its warp"
    for other_access, other in partners or [("read or write", "")]:
        yield Finding(
            kind="race",
            severity=severity,
            message=f"this {access.lower()} of shared memory races with a "
            f"{other_access.lower()} {whose}, with no barrier between",
            kernel=frame.function,
            other=Location(**_place([read_frame(other)], locate)) if other else None,
            **_place([frame], locate),
        )


def _frame_texts(details: Sequence[str]) -> list[str]:
    """The innermost first."""
    matches = (re.match(r"(?:at |Device Frame: ?)(.*)", line) for line in details)
    return [match[1] for match in matches if match]


def _place(frames: Sequence[Frame], locate: Locate) -> dict[str, Any]:
    lines = [(each.file, each.line) for each in frames if each.file]
    own = [(name, line) for file, line in lines if (name := locate(file))]
    return dict(zip(("file", "line"), next(iter(own or lines), ()), strict=False))


def _thread(details: Sequence[str]) -> dict[str, Any]:
    for line in details:
        if match := re.match(rf"by thread {_INDEX} in block {_INDEX}", line):
            return {"thread": match.groups()[:3], "block": match.groups()[3:]}
    return {}


def _explain(kind: FindingKind, heading: str, said: str) -> str:
    """In the words of the cpu target, where the report has the facts for them."""
    if not (access := _ACCESS.search(heading)):
        return heading.rstrip(".")
    space, verb, size = access[1], access[2], _number(access[3])
    what = f"{'an' if verb[0] in 'aeiou' else 'a'} {verb} of {size} byte{'s' * (size != 1)}"
    address = re.search(rf"(?:Address|Access at|Access to) {_ADDRESS}(.*)", said)
    nearest = re.search(rf"nearest allocation at {_ADDRESS} of size {_COUNT}", said)
    if kind == "uninitialized_read":
        return f"{what} of {space} memory that nothing has written"
    if not address:
        return f"{what} of {space} memory"
    if nearest and kind in ("out_of_bounds", "misaligned"):
        offset, length = int(address[1], 16) - int(nearest[1], 16), _number(nearest[2])
        if -_NEAR_BYTES < offset < length + _NEAR_BYTES:
            return f"{what} at byte {offset} of an allocation of {length} bytes"
        return f"{what} at {address[1]}, far from any allocation. It may be freed, or the host's"
    return f"{what} of {space} memory at {address[1]}, which{address[2]}"


def _number(text: str) -> int:
    return int(re.sub(r"\D", "", text))
