"""What needs attention in a result. What befell many jobs alike is told once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuci.reports import changes, findings
from gpuci.reports.formatting import WORST_FIRST, some_of
from gpuci.results.model import Finding, JobResult, LaunchResult, RunResult, Status
from gpuci.util.text import one_line, printable

# As glibc and CUDA print it.
_ASSERTION = re.compile(r"([^\s:][^:\n]{0,300}):(\d{1,9}): .*Assertion .* failed")


@dataclass(frozen=True)
class Detail:
    """A compiler's message, a finding, a failed test or a failed launch."""

    text: str
    # From the top of the repository.
    file: str | None = None
    line: int | None = None
    # The whole of a test's own account.
    more: str = ""
    finding: Finding | None = None
    # It only says which launch had one of the findings.
    is_echo: bool = False

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file or ""


@dataclass(frozen=True)
class Problem:
    jobs: list[JobResult]

    @property
    def job(self) -> JobResult:
        return self.jobs[0]

    @property
    def what(self) -> str:
        return some_of(job.name for job in self.jobs)

    def where(self, quote: Callable[[str], str] = str) -> str:
        targets = some_of(job.target for job in self.jobs)
        archs = some_of((job.arch for job in self.jobs if job.arch and job.kind == "build"), 8)
        if not archs:
            return f"on {quote(targets)}"
        return f"for {quote(archs)}" + ("" if targets == "local" else f" on {quote(targets)}")

    @property
    def title(self) -> str:
        return f"{self.what} {self.where()}"

    @property
    def details(self) -> list[Detail]:
        job = self.job
        launches = [
            _failed_launch(job, each) for each in job.launches or () if each.status.is_failure
        ]
        found = (of_finding(job, each) for each in job.findings or () if each.fails)
        tests = (
            Detail(
                f"{test.name}: {one_line(test.message, 300)}".removesuffix(": "),
                job.source_path(test.file),
                test.line,
                test.text,
            )
            for test in job.failed_tests or ()
        )
        return [
            *(diagnostics(job, "error") if job.status.is_failure else ()),
            *(found if job.status.is_failure else ()),
            *(_failed_assertion(job) if job.kind == "test" and job.status.is_failure else ()),
            *tests,
            *(launches if len(launches) > 1 else ()),
        ]

    @property
    def message(self) -> str:
        """Empty where it would only repeat the compiler, or a finding."""
        if self.job.status == Status.BUILD_ERROR and self.details:
            return ""
        return findings.beyond_findings(self.job, self.job.message)

    @property
    def source(self) -> str | None:
        """The file to blame when no line is known."""
        job = self.job
        is_the_codes = job.status in (Status.FAIL, Status.BUILD_ERROR, Status.TIMEOUT)
        is_file = job.kind != "run" and job.file.endswith((".cu", ".hip", ".cpp"))
        return job.source_path(job.file) if is_the_codes and is_file else None

    def log(self, most_bytes: int) -> str:
        """The end of its log, or what the result holds if that is not at hand."""
        try:
            with Path(self.job.log or "").open("rb") as file:
                start = file.seek(max(file.seek(0, 2) - most_bytes, 0))
                text = file.read(most_bytes).decode(errors="replace")
        except OSError:
            return self.job.output
        text = "[...]\n" + text.split("\n", 1)[-1] if start else text
        # A progress bar redraws its line, and only the last drawing counts.
        lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        return printable("\n".join(lines)).rstrip()


def failures(result: RunResult) -> list[Problem]:
    blamed = _blamed(result)
    return _grouped([job for job in result.jobs if job.status in blamed])


def remarks(result: RunResult) -> list[Problem]:
    """Jobs that did not fail, but have something to say: why they were skipped, for one."""
    blamed = _blamed(result)
    others = (job for job in result.jobs if job.status not in blamed)
    return _grouped([job for job in others if job.message or job.notes])


def diagnostics(job: JobResult, severity: str) -> Iterator[Detail]:
    for each in job.diagnostics or ():
        if each.severity == severity:
            yield Detail(each.text, job.source_path(each.file), each.line)


def of_finding(job: JobResult, finding: Finding) -> Detail:
    file = job.source_path(finding.file)
    return Detail(findings.as_text(finding), file, finding.line, finding=finding)


def _failed_launch(job: JobResult, launch: LaunchResult) -> Detail:
    text = findings.launch_message(job, launch.message)
    return Detail(f"{launch.name}: {text}", is_echo=text != launch.message)


def _failed_assertion(job: JobResult) -> Iterator[Detail]:
    if match := _ASSERTION.search(job.output):
        yield Detail(match[0], job.source_path(match[1]), int(match[2]))


def warnings(result: RunResult) -> Iterator[str]:
    """What a reader should know, whatever the verdict."""
    silent = [job for job in result.jobs if job.lacks_results]
    if silent:
        yield f"no results: {Problem(silent).title} left a JUnit report unwritten, or with no test"
    yield from changes.warnings(result)
    for target in result.targets:
        yield from (f"target {target.name}: {warning}" for warning in target.warnings or ())


def _blamed(result: RunResult) -> set[Status]:
    """Skips are, when they are all that fails the run."""
    failing = {status for status in result.counts() if status.is_failure}
    is_explained = failing or result.passed or result.interrupted or result.errors
    return failing if is_explained else {Status.SKIPPED}


def _grouped(jobs: list[JobResult]) -> list[Problem]:
    alike = defaultdict(list)
    for job in sorted(jobs, key=lambda job: WORST_FIRST.index(job.status)):
        details = [each.text for each in Problem([job]).details]
        # The output must be alike too, unless the compiler's errors have said it all.
        says_more = job.status.is_failure and not (job.status == Status.BUILD_ERROR and details)
        story = "\n".join([job.message, *job.notes, *details, job.output if says_more else ""])
        if job.arch:
            story = re.sub(rf"\b{re.escape(job.arch)}\b", "", story)
        alike[job.kind, job.status, story].append(job)
    return [Problem(members) for members in alike.values()]
