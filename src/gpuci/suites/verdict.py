"""Judges a suite's job. It passes only if the exit code and its reports both say so."""

import re
from collections import Counter
from collections.abc import Sequence

from gpuci.jobs.verdict import Verdict, describe_exit, judge_step
from gpuci.machine.client import StepResult
from gpuci.project.source_lines import SourceLines
from gpuci.results.model import Case, Diagnostic, FailedTest, Reason, Status, TestCounts
from gpuci.suites.frameworks.base import Batch
from gpuci.suites.outputs import SuiteOutputs
from gpuci.toolchains.diagnostics import parse_diagnostics
from gpuci.util.text import some_of

_NAMED_PROBLEMS = 3
_KEPT_FAILURES = 100
_KILLED_BY = 128
_PYTEST_FOUND_NOTHING = 5


def judge_command(result: StepResult, what: str, timeout: float) -> Verdict:
    if verdict := judge_step(result, what, timeout):
        return verdict
    if not result.code:
        return Verdict(Status.PASS)
    how = describe_exit(result.code)
    if _KILLED_BY < result.code < _KILLED_BY + 32:
        how += f", as a shell does when a program {describe_exit(_KILLED_BY - result.code)}"
    return Verdict(Status.FAIL, f"{what} {how}")


def judge_suite(
    result: StepResult, outputs: SuiteOutputs, timeout: float, listed: Batch | None = None
) -> Verdict:
    """`listed` are the tests that the reports must hold."""
    command = judge_command(result, "the command", timeout)
    if result.outcome != "exited":
        return command
    tests, problems = count(outputs.cases), _some(outputs.problems)
    total, reason = len(outputs.cases), Reason.NO_RESULTS if outputs.lacks_results else None
    if tests.failed:
        exited = command.message or "the command exited with 0 all the same"
        failed = f"{tests.failed:,} of {total:,} tests failed"
        return Verdict(Status.FAIL, "; ".join([failed, *problems, exited]), reason)
    # pytest collects nothing from a file that it skips whole, and exits as if it had found no file.
    is_skipped_whole = total and all(case.is_skipped_file for case in outputs.cases)
    if result.code and not (result.code == _PYTEST_FOUND_NOTHING and is_skipped_whole):
        although = ", although its report has no failed test" if total and not problems else ""
        return Verdict(Status.FAIL, "; ".join([command.message + although, *problems]), reason)
    if problems:
        return Verdict(Status.FAIL, "; ".join(problems), reason)
    if listed and (absent := _absent(listed.tests, outputs.cases)):
        return Verdict(Status.FAIL, f"the report lacks what was listed: {some_of(absent)}")
    if listed and total < listed.size:
        lacking = f"the report has only {total:,} of the {listed.size:,} tests that were listed"
        return Verdict(Status.FAIL, f"{lacking}. If a plugin chooses among them, set `max_jobs: 1`")
    if outputs.losses:
        return Verdict(Status.ERROR, "; ".join(_some(outputs.losses)))
    if total and not tests.passed:
        why = next((f": {case.message}" for case in outputs.cases if case.message), "")
        return Verdict(Status.SKIPPED, f"every test was skipped{why}")
    return Verdict(Status.PASS)


def _absent(listed: Sequence[str], cases: Sequence[Case]) -> list[str]:
    """XML does not keep white space, and each tool has its own way to write control characters."""
    reported = {" ".join(case.full_name.split()) for case in cases}
    names = (" ".join(name.split()) for name in listed)
    return [name for name in names if name.isprintable() and name not in reported]


def count(cases: Sequence[Case]) -> TestCounts:
    counts = Counter(case.outcome for case in cases)
    return TestCounts(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])


def failed_tests(cases: Sequence[Case], lines: SourceLines) -> list[FailedTest]:
    return [
        FailedTest(
            name=case.full_name,
            message=lines.plain(case.message.strip() or _gist(case.text)),
            text=lines.plain(case.text),
            file=file,
            line=line,
        )
        for case in [case for case in cases if case.outcome == "failed"][:_KEPT_FAILURES]
        for file, line in [lines.of_test(case)]
    ]


def errors_in(output: str, lines: SourceLines) -> list[Diagnostic] | None:
    """For a failure that no test accounts for: a build in the script, or a crash."""
    errors = (each for each in parse_diagnostics(output) if each.severity == "error")
    located = [each for each in lines.of_compilers(errors) if each.file]
    return located or lines.in_tracebacks(output) or None


def _gist(text: str) -> str:
    """ctest gives only a test's output, in which GoogleTest's assertion says the most."""
    assertion = re.search(r"^\S.*:\d+: Failure\n((?:[^\[\n].*\n){1,6})", text, re.MULTILINE)
    return assertion[1] if assertion else text.rpartition("\n")[2]


def _some(texts: list[str]) -> list[str]:
    more = len(texts) - _NAMED_PROBLEMS
    return [*texts[:_NAMED_PROBLEMS], *([f"and {more:,} more"] if more > 0 else [])]
