"""Judges a suite's job. It passes only if the exit code and its reports both say so."""

import re
from collections import Counter
from collections.abc import Sequence

from gpuci.jobs.verdict import Verdict, describe_exit, judge_step
from gpuci.machine.client import StepResult
from gpuci.project.source_lines import SourceLines
from gpuci.results.model import Case, Diagnostic, FailedTest, Status, TestCounts
from gpuci.suites.outputs import SuiteOutputs
from gpuci.toolchains.diagnostics import parse_diagnostics

_NAMED_PROBLEMS = 3
_KEPT_FAILURES = 100
_KILLED_BY = 128


def judge_command(ending: StepResult, what: str, timeout: float) -> Verdict:
    if verdict := judge_step(ending, what, timeout):
        return verdict
    if not ending.code:
        return Verdict(Status.PASS)
    how = describe_exit(ending.code)
    if _KILLED_BY < ending.code < _KILLED_BY + 32:
        how += f", as a shell does when a program {describe_exit(_KILLED_BY - ending.code)}"
    return Verdict(Status.FAIL, f"{what} {how}")


def judge_suite(ending: StepResult, returns: SuiteOutputs, timeout: float) -> Verdict:
    command = judge_command(ending, "the command", timeout)
    if ending.outcome != "exited":
        return command
    tests, problems = count(returns.cases), _some(returns.problems)
    total = len(returns.cases)
    if tests.failed:
        exited = command.message or "the command exited with 0 all the same"
        failed = f"{tests.failed:,} of {total:,} tests failed"
        return Verdict(Status.FAIL, "; ".join([failed, *problems, exited]))
    if ending.code:
        although = ", although its report has no failed test" if total and not problems else ""
        return Verdict(Status.FAIL, "; ".join([command.message + although, *problems]))
    if problems:
        return Verdict(Status.FAIL, "; ".join(problems))
    if returns.losses:
        return Verdict(Status.ERROR, "; ".join(_some(returns.losses)))
    if total and not tests.passed:
        reason = next((f": {case.message}" for case in returns.cases if case.message), "")
        return Verdict(Status.SKIPPED, f"every test was skipped{reason}")
    return Verdict(Status.PASS)


def count(cases: Sequence[Case]) -> TestCounts:
    counts = Counter(case.outcome for case in cases)
    return TestCounts(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])


def failed_tests(cases: Sequence[Case], places: SourceLines) -> list[FailedTest]:
    return [
        FailedTest(
            name=case.full_name,
            message=places.plain(case.message.strip() or _gist(case.text)),
            text=places.plain(case.text),
            file=file,
            line=line,
        )
        for case in [case for case in cases if case.outcome == "failed"][:_KEPT_FAILURES]
        for file, line in [places.of_test(case)]
    ]


def errors_in(output: str, places: SourceLines) -> list[Diagnostic] | None:
    """For a failure that no test accounts for: a build in the script, or a crash."""
    errors = (each for each in parse_diagnostics(output) if each.severity == "error")
    located = [each for each in places.of_compilers(errors) if each.file]
    return located or places.in_tracebacks(output) or None


def _gist(text: str) -> str:
    """ctest gives only a test's output, in which GoogleTest's assertion says the most."""
    assertion = re.search(r"^\S.*:\d+: Failure\n((?:[^\[\n].*\n){1,6})", text, re.MULTILINE)
    return assertion[1] if assertion else text.rpartition("\n")[2]


def _some(texts: list[str]) -> list[str]:
    more = len(texts) - _NAMED_PROBLEMS
    return [*texts[:_NAMED_PROBLEMS], *([f"and {more:,} more"] if more > 0 else [])]
