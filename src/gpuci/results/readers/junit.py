"""Reads JUnit XML as test frameworks write it, a piece at a time."""

import re
from collections.abc import Callable
from xml.parsers import expat

from gpuci import limits
from gpuci.results.model import Case, TestOutcome
from gpuci.results.readers import junit_dialects as dialects

_KEPT_CHARACTERS = 4000
_SUITES = ("testsuite", "testsuites")
_FAILURES = ("failure", "failed", "error", "internalerror", "rerunfailure", "rerunerror")
# These count only directly inside a <testcase>. Deeper down, they may be a test's settings.
_SYNONYMS = {"timeout": "failure", "skip": "skipped"}
_CATCH2_MAY_FAIL = "TEST_CASE tagged with !mayfail"
_PASSED_ON_A_RERUN = "it passed when it was run again"
_RANKS: dict[TestOutcome, int] = {"passed": 0, "skipped": 1, "failed": 2}
# XML forbids control characters, but tools copy them from tests' output all the same.
_NO_CONTROLS = bytes(63 if 0 < n < 32 and n not in b"\t\n\r" else n for n in range(256))
_CONTROL_REFERENCE = re.compile(
    rb"&#(?:0{0,4}(?:[0-8]|1[124-9]|2\d|3[01])|x0{0,4}(?:[0-8bcef]|1[0-9a-f]));", re.IGNORECASE
)
_OPEN_REFERENCE = re.compile(rb"&#?\w{0,8}\Z")
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class _NotJunit(Exception):
    pass


class JunitReader:
    """Never raises. A damaged file gives the cases before the damage, and a `problem`."""

    def __init__(self, mask: Callable[[str], str] = str, most_cases: int = limits.TESTS) -> None:
        """Each text is masked before it is shortened, since a cut could leave part of a secret."""
        self._mask, self._most_cases = mask, most_cases
        self.problem: str | None = None
        self._cases: dict[tuple[str, ...], Case] = {}
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.EntityDeclHandler = self._refuse_entity
        self._held, self._is_empty = b"", True
        self._suites: list[dialects.Suite] = []
        self._open_tags: list[str] = []
        # Reasons to distrust the file even if each of its tests passed.
        self._claims_failure = False
        self._oddity: str | None = None
        # The case being read: its attributes, its outcome, and its parts' text.
        self._case: dict[str, str] | None = None
        self._outcome: TestOutcome = "passed"
        self._message, self._texts, self._into = "", {"": ""}, ""
        self._flake = ""

    def feed(self, chunk: bytes) -> None:
        data = self._held + chunk.translate(_NO_CONTROLS)
        data = data.lstrip() if self._is_empty else data
        self._is_empty &= not data
        unfinished = _OPEN_REFERENCE.search(data, max(len(data) - 10, 0))
        cut = unfinished.start() if unfinished else len(data)
        self._held = data[cut:]
        self._parse(_CONTROL_REFERENCE.sub(b"?", data[:cut]), final=False)

    def finish(self) -> list[Case]:
        self._parse(self._held, final=True)
        cases = list(self._cases.values())
        if not self.problem and all(case.outcome != "failed" for case in cases):
            claim = "counts a failure outside any test" if self._claims_failure else None
            self.problem = claim or self._oddity
        return cases

    def _parse(self, data: bytes, final: bool) -> None:
        if self.problem:
            return
        try:
            self._parser.Parse(data, final)
        except expat.ExpatError as error:
            cut_off = "is empty" if self._is_empty else "is cut off"
            self.problem = cut_off if error.code in _CUT_OFF else f"is not valid XML ({error})"
        except _NotJunit as root:
            self.problem = f"is not JUnit, but <{root}>. Have `junit` match only JUnit files"
        except (LookupError, ValueError) as error:  # as for an unknown encoding
            self.problem = f"is not readable ({error})"

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares entities")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if self._open_tags[-1:] == ["testcase"]:
            tag = _SYNONYMS.get(tag.lower(), tag)
        self._open_tags.append(tag)
        if tag == "testcase" and not self._suites:  # a file of one test
            self._suites.append(dialects.Suite({}))
        if tag in _SUITES:
            self._suites.append(dialects.Suite(attributes))
        elif not self._suites:
            raise _NotJunit(self._mask(tag)[:50])
        elif tag == "testcase":
            self._end_case()  # a test case may be nested in another
            self._case, self._texts, self._flake = attributes, {}, ""
            self._outcome, self._message = dialects.stated_outcome(attributes)
            self._claims_failure |= dialects.counted_failures(attributes) > 0
        elif self._case is None:
            self._claims_failure |= tag.lower() in _FAILURES
            self._claims_failure |= dialects.stated_outcome(attributes)[0] == "failed"
        else:
            self._start_in_case(self._case, tag.lower(), attributes.get("message", ""))

    def _start_in_case(self, case: dict[str, str], tag: str, message: str) -> None:
        if tag in _FAILURES and self._message != _CATCH2_MAY_FAIL:
            self._message = self._message if "failure" in self._texts else ""
            self._outcome, self._into = "failed", "failure"
            self._characters("\n")  # GoogleTest writes an element for each assertion
            self._message = self._message or message
        elif tag == "skipped" and self._outcome != "failed":
            self._message, self._into = message, tag
            self._outcome = "failed" if dialects.could_not_start(case, message) else "skipped"
        elif tag in ("flakyfailure", "flakyerror"):
            self._suites[-1].flakes += 1
            self._flake = message or _PASSED_ON_A_RERUN
        elif tag == "system-out" and self._outcome == "failed":
            self._into = tag  # ctest gives the cause there

    def _characters(self, text: str) -> None:
        if self._into:
            # The text is masked later. Keep extra, so that this cut splits no secret that is shown.
            text = self._texts.get(self._into, "") + text
            self._texts[self._into] = text[-4 * _KEPT_CHARACTERS :]

    def _end(self, _: str) -> None:
        tag, self._into = self._open_tags.pop(), ""
        if tag == "testcase":
            self._end_case()
        elif tag in _SUITES:
            suite = self._suites.pop()
            self._claims_failure |= suite.claims_failure
            self._oddity = self._oddity or suite.discrepancy()
            if self._suites:
                self._suites[-1].add(suite)

    def _end_case(self) -> None:
        if self._case is None:
            return
        case, self._case, suite = self._case, None, self._suites[-1]
        suite.cases += 1
        suite.not_passed += self._outcome != "passed"
        if suite.is_pytest and "name" not in case and self._outcome == "passed":
            self._oddity = "has a test that pytest began and did not finish"
        else:
            self._keep(case)

    def _keep(self, attributes: dict[str, str]) -> None:
        """pytest repeats a case for each re-run, and for a teardown error. The worst one counts."""
        group, name = attributes.get("classname", ""), attributes.get("name", "")
        key: tuple[str, ...] = (self._suites[-1].header.get("name", ""), group, name)
        if key in self._cases and dialects.is_ctests(attributes):  # which are two tests
            key += (str(len(self._cases)),)
        earlier = self._cases.get(key)
        if earlier and _RANKS[earlier.outcome] >= _RANKS[self._outcome]:
            # pytest-rerunfailures writes a failed attempt as an empty case, which reads as a pass.
            if earlier.outcome == "passed" and self._suites[-1].is_pytest:
                self._cases[key] = earlier._replace(flake=earlier.flake or _PASSED_ON_A_RERUN)
            return
        if len(self._cases) >= self._most_cases:
            raise ValueError(f"a job can have {limits.TESTS:,} tests")
        text = self._texts.get("failure", "").strip() or self._texts.get("system-out", "").strip()
        is_file = self._outcome == "skipped" and self._message == dialects.SKIPPED_FILE
        message = dialects.why_skipped(self._texts.get("skipped", "")) if is_file else self._message
        self._cases[key] = Case(
            group=self._mask(group),
            name=self._mask(name),
            outcome=self._outcome,
            seconds=dialects.number(attributes, "time"),
            message=self._mask(message)[:_KEPT_CHARACTERS],
            text=self._mask(text)[-_KEPT_CHARACTERS:],
            file=self._mask(attributes.get("file", "")),
            line=int(min(dialects.number(attributes, "line"), 1e9)),
            flake=self._mask(self._flake)[:_KEPT_CHARACTERS],
            is_skipped_file=is_file,
        )
