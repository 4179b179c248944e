"""The text of the one comment: a section for each step that has reported on the newest commit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpuci.reports import gfm
from gpuci.reports.markdown import Parts

MARKER = "<!-- gpuci -->"
# GitHub refuses a comment past 65,536 characters.
MOST_BYTES = 65_000
# A report has no line that starts with <!--, whatever text went into it.
_START = re.compile(r"^<!-- leg (\w+) (\w+) (\d+)\.(\d+) (passed|failed) -->$", re.MULTILINE)
_PART = "<!-- part -->"
_OVERHEAD_BYTES = 400
_FAILED_JOBS = 8


@dataclass(frozen=True)
class Section:
    # Which step wrote it. `leg` is the word in the markers of comments that are already posted.
    leg: str
    commit: str
    # The run's id, which grows with each run in a repository, and its attempt.
    run: tuple[int, int]
    passed: bool
    parts: Parts


def room_for_one_of(matrix_jobs: int, passed: bool) -> int:
    """Few matrix jobs fail as a rule, so a job that fails may take more than its share."""
    shares = matrix_jobs if passed else min(matrix_jobs, _FAILED_JOBS)
    return MOST_BYTES // shares - _OVERHEAD_BYTES


def parse(body: str) -> list[Section]:
    # An edit in the browser saves it with CRLF.
    _, *fields = _START.split(body.replace("\r\n", "\n"))
    sections = []
    for start in range(0, len(fields), 6):
        leg, commit, run, attempt, verdict, text = fields[start : start + 6]
        parts = [each.strip() for each in re.split(f"(?m)^{_PART}$", text)] + ["", ""]
        order = int(run), int(attempt)
        sections.append(Section(leg, commit, order, verdict == "passed", Parts(*parts[:3])))
    return sections


def newest(sections: Sequence[Section]) -> list[Section]:
    """Each step's latest section for the newest run's commit. Failures come first."""
    # If two steps of one run have the same identity, the failure wins.
    in_order = sorted(sections, key=lambda each: (each.run, not each.passed))
    by_leg = {each.leg: each for each in in_order if each.commit == in_order[-1].commit}
    return sorted(by_leg.values(), key=lambda each: (each.passed, each.parts.verdict, each.leg))


def compose(sections: Sequence[Section]) -> str:
    """To fit, the last sections lose their details, then their failures, and then are dropped."""
    heading, kept = _heading(sections), list(sections)
    excess = gfm.size(gfm.joined([heading, *map(_text, kept)])) - MOST_BYTES
    for part in ("details", "failures"):
        for index, section in reversed(list(enumerate(kept))):
            if excess > 0:
                kept[index] = replace(section, parts=section.parts._replace(**{part: ""}))
                excess -= gfm.size(_text(section)) - gfm.size(_text(kept[index]))
    return gfm.joined(gfm.fitting([heading, *map(_text, kept)], MOST_BYTES + 2))


def _heading(sections: Sequence[Section]) -> str:
    if len(sections) == 1:
        return MARKER
    failed = sum(not each.passed for each in sections)
    tally = f"❌ {failed} of {len(sections)} failed" if failed else f"✅ {len(sections)} passed"
    return f"{MARKER}\n\n## {tally}, of the jobs that have reported on {sections[0].commit[:7]}"


def _text(section: Section) -> str:
    verdict, (run, attempt) = "passed" if section.passed else "failed", section.run
    start = f"<!-- leg {section.leg} {section.commit} {run}.{attempt} {verdict} -->"
    summary, failures, details = section.parts
    return gfm.joined([start, summary, _PART, failures, _PART, details])
