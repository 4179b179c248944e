"""The test frameworks that a suite can name in place of `run`."""

from gpuci.config.suites import SuiteEntry
from gpuci.suites.frameworks.base import Framework
from gpuci.suites.frameworks.ctest import Ctest
from gpuci.suites.frameworks.gtest import GoogleTest
from gpuci.suites.frameworks.pytest import Pytest

_BY_KEY: dict[str, type[Framework]] = {"pytest": Pytest, "ctest": Ctest, "gtest": GoogleTest}


def framework_of(suite: SuiteEntry) -> Framework | None:
    return _BY_KEY[key](getattr(suite, key)) if (key := suite.framework) else None
