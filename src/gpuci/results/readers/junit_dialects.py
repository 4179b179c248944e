"""What the attributes of a JUnit file mean. It has no standard, so each tool has its own ways."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite

from gpuci.results.model import TestOutcome

Attributes = Mapping[str, str]

SKIPPED_FILE = "collection skipped"

_PASSES = {"", "run", "completed", "pass", "passed", "success", "successful", "succeeded", "ok"}
_SKIPS = {"notrun", "disabled", "skip", "skipped", "suppressed", "filtered", "ignored", "untested"}
_SKIPS |= {"pending", "xfail"}
# The order of a suite's attributes shows which tool wrote it, if nothing names the tool.
_PYTEST_KEYS = ["name", "errors", "failures", "skipped", "tests", "time", "timestamp", "hostname"]
_DOCTEST_KEYS = ["name", "errors", "failures", "tests", "time", "timestamp"]


def stated_outcome(attributes: Attributes) -> tuple[TestOutcome, str]:
    """Also returns any reason. A word that is not known to mean a pass or a skip is a failure."""
    outcome: TestOutcome = "passed"
    for key in ("status", "result"):
        word = re.sub(r"[\s_-]", "", attributes.get(key, "")).lower()
        if word in _SKIPS:
            outcome = "skipped"
        elif word not in _PASSES:
            # ctest's `fail` comes with a message, or with output that says more.
            return "failed", "" if word == "fail" else f"its {key} is `{attributes[key]}`"
    # When a global set-up skips, as for want of a GPU, GoogleTest 1.12 shows it in no other way.
    is_undated = attributes.get("timestamp", "").startswith(("1969-12-31", "1970-01-01"))
    if is_undated and attributes.get("result") == "completed":
        return "skipped", "GoogleTest never started it"
    return outcome, ""


def is_ctests(case: Attributes) -> bool:
    is_named_twice = case.get("name") == case.get("classname")
    return is_named_twice and "status" in case and "result" not in case


def why_skipped(text: str) -> str:
    """For a file that it skips whole, pytest writes a tuple: file, line and reason."""
    reason = re.search(r", \d+, (['\"])Skipped: (.+)\1\)$", text.strip())
    return reason[2] if reason else SKIPPED_FILE


def could_not_start(case: Attributes, message: str) -> bool:
    """ctest calls it a skip when a test's program or fixture is missing."""
    is_ctest = case.get("status") == "notrun" and "result" not in case
    return is_ctest and bool(message) and not message.startswith(("SKIP_", "Disabled"))


def number(attributes: Attributes, key: str, unreadable: float = 0) -> float:
    try:
        value = float(attributes.get(key) or 0)
    except ValueError:
        return unreadable
    return value if isfinite(value) and value >= 0 else unreadable


def counted_failures(attributes: Attributes, unreadable: float = 0) -> float:
    failed = number(attributes, "failed") or attributes.get("failed", "").lower() == "true"
    return max(failed, sum(number(attributes, key, unreadable) for key in ("failures", "errors")))


@dataclass
class Suite:
    """A <testsuite> or <testsuites>, and a tally of all that is in it."""

    header: Attributes
    cases: int = 0
    not_passed: int = 0
    # Failed attempts at a test that passed in the end, which Surefire may count as tests.
    flakes: int = 0
    holds_overcounter: bool = False

    @property
    def is_pytest(self) -> bool:
        return self.header.get("name") == "pytest" or list(self.header) == _PYTEST_KEYS

    @property
    def overcounts(self) -> bool:
        """pytest counts subtests, Catch2 and doctest assertions, and Bazel filtered Java tests."""
        header = self.header
        is_catch2 = header.get("hostname") == "tbd"
        is_doctest = "doctest_version" in header or list(header) == _DOCTEST_KEYS
        is_bazel = header.get("package") == "" and header.get("hostname") == "localhost"
        return self.holds_overcounter or self.is_pytest or is_catch2 or is_doctest or is_bazel

    @property
    def claims_failure(self) -> bool:
        counted = counted_failures(self.header, unreadable=1)
        return counted > self.flakes or stated_outcome(self.header)[0] == "failed"

    def add(self, inner: "Suite") -> None:
        self.cases += inner.cases
        self.not_passed += inner.not_passed
        self.flakes += inner.flakes
        self.holds_overcounter |= inner.overcounts

    def discrepancy(self) -> str | None:
        """Tests may be left out of the file only if they are counted as skipped or disabled."""
        if self.header.keys() == {"tests", "name"} and self.header["name"] == "AllTests":
            return "is a list from --gtest_list_tests, in which no test ran"
        if self.overcounts:
            return None
        # Cavy always writes `undefined`.
        stated = self.header.get("tests", "").replace(",", "").replace("undefined", "")
        tests, skipped = number({"tests": stated}, "tests", -1), number(self.header, "skipped")
        if tests < 0:
            return "has a count of tests that is not a number"
        absent, unmarked = max(tests - self.cases, 0), max(skipped - self.not_passed, 0)
        excused = max(skipped + number(self.header, "disabled") - self.not_passed, 0)
        if absent > excused + self.flakes:
            return f"counts {tests:,.0f} tests in a suite that holds {self.cases:,}"
        if unmarked > absent:
            return f"counts {skipped:,.0f} skipped in a suite that marks {self.not_passed:,}"
        return None
