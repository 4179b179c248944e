"""What a report says, apart from how a format draws it.

A plain `str` is somebody else's text, such as a file's name. Every format shows it as it is, and
Markdown puts it in code. Only an `Own` string is written out as prose.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Literal, NamedTuple

from gpuci.results.model import Finding, JobResult
from gpuci.util.text import some_of


class Own(str):
    """gpuci's own words or figures. Never make one from text that a user or a program wrote."""


class Cell(NamedTuple):
    """A piece of text with a tone, from which a format chooses a colour or a mark."""

    text: str
    # A `Status`, a `Change`, or one of: warning, suppressed, worse, place, aside.
    tone: str = ""
    # The job whose status this is. The web page links the cell to that job's problem.
    job: JobResult | None = None


Content = str | Cell | list[str | Cell]


def cells(content: Content) -> list[Cell]:
    pieces = content if isinstance(content, list) else [content]
    every = (Cell(each) if isinstance(each, str) else each for each in pieces)
    return [each for each in every if each.text]


def plain(content: Content) -> str:
    return "".join(each.text for each in cells(content))


@dataclass(frozen=True)
class Row:
    # By heading. A row may leave some out.
    values: Mapping[str, Content]
    # The web page filters the row by these jobs, and by the keyword.
    jobs: Sequence[JobResult] = ()
    keyword: str = ""
    # Rows to indent under this one, such as a kernel's source lines.
    children: Sequence["Row"] = ()
    # The terminal shows an extra row only with -v. Markdown leaves out an extra child.
    is_extra: bool = False
    # A long text that only the web page has room for.
    more: str = ""


@dataclass(frozen=True)
class Table:
    """The title and the headings are gpuci's own words, except for the headings in `quoted`."""

    headings: Sequence[str]
    rows: Sequence[Row]
    # The headings of the columns that hold numbers, and of those that hold sentences.
    figures: Collection[str] = ()
    remarks: Collection[str] = ()
    quoted: Collection[str] = ()
    # Needed only in a section that has several tables.
    title: str = ""
    notes: Sequence[Content] = ()
    # How many of the first rows a pull request's reader should see without unfolding the table.
    leading: int = 0

    def flattened(self, with_extras: bool) -> Iterator[tuple[Row, bool]]:
        """Each row and then its children, with whether it is a child."""
        for row in self.rows:
            yield row, False
            yield from ((each, True) for each in row.children if with_extras or not each.is_extra)

    @property
    def columns(self) -> list[str]:
        """The headings under which some row has text."""
        rows = [row for row, _ in self.flattened(with_extras=True)]
        return [h for h in self.headings if any(cells(row.values.get(h, "")) for row in rows)]


@dataclass(frozen=True)
class Detail:
    """One thing that a problem says."""

    text: str
    # An `error` is a compiler's diagnostic or a failed assertion. A `test` is one that failed.
    kind: Literal["note", "error", "finding", "test", "launch", "suggestion"] = "note"
    # From the top of the repository.
    file: str | None = None
    line: int | None = None
    # A long text that only the web page and annotations have room for.
    more: str = ""
    # The text in colour, a line at a time.
    styled: Sequence[Sequence[Cell]] = ()
    finding: Finding | None = None
    # If this stands for several details that say the same, those details.
    members: Sequence["Detail"] = ()

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file or ""


@dataclass(frozen=True)
class Problem:
    """What a reader should know about some jobs. With no jobs, it is about the whole run."""

    # A `Status`, or one of: warning, suppressed, note.
    level: str
    details: Sequence[Detail]
    jobs: Sequence[JobResult] = ()
    # The end of the first job's output, and the path of a log that has all of it.
    output: str = ""
    log: str | None = None

    @property
    def names(self) -> str:
        return some_of(job.name for job in self.jobs)

    @property
    def where(self) -> list[str | Cell]:
        """As in `on h100`, or for builds `for sm_80, sm_90`."""
        targets = some_of(job.target for job in self.jobs)
        archs = some_of((job.arch for job in self.jobs if job.arch and job.kind == "build"), 8)
        if not archs:
            return [Own("on "), targets]
        return [Own("for "), archs, *(() if targets == "local" else (Own(" on "), targets))]

    @property
    def title(self) -> str:
        return f"{self.names} {plain(self.where)}"


class Role(IntEnum):
    """How much a section matters. Each format decides from this where the section goes."""

    NOTICE = auto()  # about the whole run: directly under the verdict
    LEAD = auto()  # needs attention: Markdown does not fold its problems
    JOBS = auto()  # lists jobs with their statuses: the terminal starts with it
    DETAIL = auto()
    EXTRA = auto()  # the terminal shows it only with -v
    VERBOSE = auto()  # only the terminal shows it, and only with -v


@dataclass(frozen=True)
class Section:
    """A section with no table rows, no problems and no headline is left out."""

    # The web page's anchor.
    id: str
    # In gpuci's own words.
    title: str
    role: Role = Role.DETAIL
    tables: Sequence[Table] = ()
    problems: Sequence[Problem] = ()
    # One line that sums the section up. Markdown puts it beside the verdict.
    headline: Content = ""
    notes: Sequence[Content] = ()
