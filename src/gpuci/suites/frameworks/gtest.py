"""A GoogleTest program. Its smallest job is one test suite, whose tests share SetUpTestSuite."""

import json
import re

from pydantic import BaseModel

from gpuci.suites.frameworks.base import JUNIT, Batch, Framework, in_shell


class _Test(BaseModel):
    name: str


class _TestSuite(BaseModel):
    name: str
    testsuite: list[_Test]


class _Listing(BaseModel):
    testsuites: list[_TestSuite]


class GoogleTest(Framework):
    def listing_script(self) -> str:
        return f'{self._command()} --gtest_list_tests --gtest_output="json:$GPUCI_TESTS"'

    def read_listing(self, text: str) -> list[Batch]:
        batches = []
        for suite in _Listing.model_validate(json.loads(text)).testsuites:
            if names := [f"{suite.name}.{test.name}" for test in suite.testsuite]:
                # A filter has no escapes, so `?` stands for each character that is special in one.
                patterns = [re.sub(r"[-:*\n]", "?", name) for name in names]
                batches.append(Batch(suite.name, patterns, len(names), names))
        return batches

    def selection(self, batch: Batch) -> str:
        return f"--gtest_filter={':'.join(batch.selectors)}\n"

    def script(self) -> str:
        return f'{self._command()} --gtest_flagfile="$GPUCI_TESTS" --gtest_output="xml:{JUNIT}"'

    def _command(self) -> str:
        program, *arguments = self._words
        path = program if "/" in program or program.startswith("$") else f"./{program}"
        return f'{in_shell([path, *arguments])} "$@"'
