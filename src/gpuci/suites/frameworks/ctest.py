"""ctest. Its smallest job is one test, with all the tests that it is tied to.

Tests are chosen by number. A name may hold anything, and two tests may share one.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from gpuci.suites.frameworks.base import JUNIT, Batch, Framework, in_shell

_NUMBER = re.compile(r"^ *Test +#(\d{1,9}): ", re.MULTILINE)
# The options that choose tests. Beside one of these, -I counts only the tests that it leaves.
_CHOOSING = {
    *("-R", "--tests-regex", "-E", "--exclude-regex", "-I", "--tests-information"),
    *("-L", "--label-regex", "-LE", "--label-exclude", "--tests-from-file", "--exclude-from-file"),
}
_CHOOSING_ALONE = {"--rerun-failed"}
# For each property that ties tests together, what its values name.
_TIES = {
    "DEPENDS": "test",
    "FIXTURES_SETUP": "fixture",
    "FIXTURES_REQUIRED": "fixture",
    "FIXTURES_CLEANUP": "fixture",
    "RESOURCE_LOCK": "lock",
}


class _Property(BaseModel):
    name: str
    value: Any = None


class _Test(BaseModel):
    name: str
    properties: list[_Property] = []

    def ties(self) -> Iterator[tuple[str, str]]:
        yield "test", self.name
        for each in self.properties:
            if each.name in _TIES and isinstance(each.value, list):
                yield from ((_TIES[each.name], str(value)) for value in each.value)

    def has(self, name: str) -> bool:
        return any(each.name == name and each.value for each in self.properties)


class _Listing(BaseModel):
    tests: list[_Test]


class Ctest(Framework):
    def listing_script(self) -> str:
        """Only the plain listing has the numbers, and -E shifts them unless -R is given too."""
        folder, *arguments = self._words
        ctest = f'{in_shell(["ctest", "--test-dir", folder, "-R", ".", *arguments])} "$@"'
        return f'{ctest} -N >"$GPUCI_TESTS"\n{ctest} --show-only=json-v1 >>"$GPUCI_TESTS"'

    def read_listing(self, text: str) -> list[Batch]:
        plain, _, rest = text.rpartition("\n{\n")
        tests = _Listing.model_validate(json.loads("{" + rest)).tests
        numbered = dict(zip(sorted(map(int, _NUMBER.findall(plain))), tests, strict=True))
        return [_batch({n: numbered[n] for n in numbers}) for numbers in _tied(numbered)]

    def selection(self, batch: Batch) -> str:
        return ",".join(["0,0,0", *batch.selectors]) + "\n"

    def script(self) -> str:
        # ctest calls it an error if every test is disabled. The report shows if none was found.
        folder, *arguments = self._words
        ctest = in_shell(["ctest", "--test-dir", folder, *self.for_run(arguments)])
        options = "--output-on-failure --no-tests=ignore"
        return f'{ctest} "$@" {options} -I "$GPUCI_TESTS" --output-junit "{JUNIT}"'

    def for_run(self, arguments: Sequence[str]) -> list[str]:
        kept, words = [], iter(arguments)
        for word in words:
            if word in _CHOOSING:
                next(words, None)
            elif word.partition("=")[0] not in _CHOOSING | _CHOOSING_ALONE:
                kept.append(word)
        return kept


def _tied(tests: dict[int, _Test]) -> Iterator[list[int]]:
    """The groups of tests that fixtures, DEPENDS, locks and shared names connect."""
    holders = defaultdict[tuple[str, str], list[int]](list)
    for number, test in tests.items():
        for tie in test.ties():
            holders[tie].append(number)
    seen = set[int]()
    for first in tests:
        group, waiting = [], [first]
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                group.append(number)
                waiting += [other for tie in tests[number].ties() for other in holders.pop(tie, ())]
        if group:
            yield sorted(group)


def _batch(tests: dict[int, _Test]) -> Batch:
    """It is named after its first test that is no fixture."""
    every = list(tests.values())
    own = [
        each for each in every if not (each.has("FIXTURES_SETUP") or each.has("FIXTURES_CLEANUP"))
    ]
    name = (own or every)[0].name + (f" + {len(every) - 1} more" if every[1:] else "")
    runs_alone = any(each.has("RUN_SERIAL") for each in every)
    return Batch(name, list(map(str, tests)), len(every), [each.name for each in every], runs_alone)
