"""Reads JUnit XML as pytest, GoogleTest, ctest and Bazel write it, a piece at a time."""

import re
from collections.abc import Callable
from math import isfinite
from xml.parsers import expat

from gpuci import limits
from gpuci.results.model import Case, Outcome

_KEPT_CHARACTERS = 4000
_RANKS: dict[Outcome, int] = {"passed": 0, "skipped": 1, "failed": 2}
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


class JunitReader:
    """It never raises. A damaged file gives the cases before the damage, and a `problem`."""

    def __init__(self, mask: Callable[[str], str] = str, most_cases: int = limits.TESTS) -> None:
        """`mask` sees each text before it is cut short, which would leave part of a secret."""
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
        self._suites: list[str] = []
        self._claims_failure = False
        # The case being read: its attributes, its outcome, and its parts' text.
        self._case: dict[str, str] | None = None
        self._outcome: Outcome = "passed"
        self._message, self._texts, self._into = "", {"": ""}, ""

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
        if self._claims_failure and all(case.outcome != "failed" for case in cases):
            self.problem = self.problem or "counts a failure outside any test"
        return cases

    def _parse(self, data: bytes, final: bool) -> None:
        if self.problem:
            return
        try:
            self._parser.Parse(data, final)
        except expat.ExpatError as error:
            cut_off = "is empty" if self._is_empty else "is cut off"
            self.problem = cut_off if error.code in _CUT_OFF else f"is not valid XML ({error})"
        except (LookupError, ValueError) as error:  # as for an unknown encoding
            self.problem = f"is not readable ({error})"

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares entities")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            self._case, self._outcome, self._message = attributes, _by_attributes(attributes), ""
            self._texts = {}
        elif tag in ("testsuite", "testsuites"):
            self._suites.append(attributes.get("name", ""))
            self._claims_failure |= any(_number(attributes, key) for key in ("failures", "errors"))
        elif self._case is None:
            self._claims_failure |= tag in ("failure", "error")
        elif tag in ("failure", "error"):
            self._message = self._message if self._outcome == "failed" else ""
            self._outcome, self._into = "failed", "failure"
            self._characters("\n")  # GoogleTest writes an element for each assertion
            self._message = self._message or attributes.get("message", "")
        elif tag == "skipped" and self._outcome != "failed":
            self._message = attributes.get("message", "")
            self._outcome = "failed" if _could_not_start(self._case, self._message) else "skipped"
        elif tag == "system-out" and self._outcome == "failed":
            self._into = tag  # which is where ctest says why

    def _characters(self, text: str) -> None:
        if self._into:
            text = self._mask(self._texts.get(self._into, "") + text)
            self._texts[self._into] = text[-_KEPT_CHARACTERS:]

    def _end(self, tag: str) -> None:
        self._into = ""
        if tag in ("testsuite", "testsuites"):
            self._suites.pop()
        elif tag == "testcase" and self._case is not None:
            self._keep(self._case)
            self._case = None

    def _keep(self, attributes: dict[str, str]) -> None:
        """pytest repeats a case for each re-run, and for a teardown error. The worst one counts."""
        group, name = attributes.get("classname", ""), attributes.get("name", "")
        key = (*self._suites[-1:], group, name)
        earlier = self._cases.get(key)
        if earlier and _RANKS[earlier.outcome] >= _RANKS[self._outcome]:
            return
        if len(self._cases) >= self._most_cases:
            raise ValueError(f"a job can have {limits.TESTS:,} tests")
        text = self._texts.get("failure", "").strip() or self._texts.get("system-out", "").strip()
        self._cases[key] = Case(
            group=self._mask(group),
            name=self._mask(name),
            outcome=self._outcome,
            seconds=_number(attributes, "time"),
            message=self._mask(self._message)[:_KEPT_CHARACTERS],
            text=text,
            file=self._mask(attributes.get("file", "")),
            line=int(min(_number(attributes, "line"), 1e9)),
        )


def _by_attributes(case: dict[str, str]) -> Outcome:
    """ctest and GoogleTest mark a disabled test in no other way."""
    status, result = case.get("status"), case.get("result")
    if status in ("fail", "failed") or result in ("interrupted", "cancelled"):
        return "failed"
    did_not_run = status in ("disabled", "notrun", "skipped")
    return "skipped" if did_not_run or result in ("skipped", "suppressed", "filtered") else "passed"


def _could_not_start(case: dict[str, str], message: str) -> bool:
    """ctest calls it a skip when a test's program or fixture is missing."""
    is_ctest = case.get("status") == "notrun" and "result" not in case
    return is_ctest and bool(message) and not message.startswith(("SKIP_", "Disabled"))


def _number(attributes: dict[str, str], key: str) -> float:
    try:
        number = float(attributes.get(key, 0))
    except ValueError:
        return 0
    return number if isfinite(number) and number > 0 else 0
