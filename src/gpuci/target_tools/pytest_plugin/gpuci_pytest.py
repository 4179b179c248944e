"""A pytest plugin that lists the files that hold tests, and keeps a run to some of them.

The user's arguments stay as they are, so nothing else needs to tell a path from an option's value.
"""

from __future__ import annotations

import glob
import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

# pytest's exit codes after a whole collection: passed, failed, and no tests.
_COLLECTED = (0, 1, 5)


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--gpuci-list", help="Write each file's number of tests to this file.")
    parser.addoption("--gpuci-only", help="Run only the files that this file lists.")


def pytest_configure(config: Any) -> None:
    config.args = [path for each in config.args for path in _expand(str(each))]
    if config.option.gpuci_list:
        config.option.maxfail = 0  # or -x would end the list at a file that does not import
        config.pluginmanager.register(_Lister(config.option.gpuci_list))
    if config.option.gpuci_only:
        config.pluginmanager.register(_Chooser(config.option.gpuci_only))


def _expand(argument: str) -> list[str]:
    """No shell has expanded the globs."""
    is_plain = "::" in argument or os.path.exists(argument)
    return [argument] if is_plain else sorted(glob.glob(argument, recursive=True)) or [argument]


class _Lister:
    def __init__(self, listing: str) -> None:
        self._listing, self._start = Path(listing), os.getcwd()
        self._paths: dict[str, Path] = {}
        self._counts: Counter[Path] = Counter()

    def pytest_collectstart(self, collector: Any) -> None:
        self._paths[collector.nodeid] = collector.path

    def pytest_collectreport(self, report: Any) -> None:
        """A file that is skipped whole, or does not import, must have a job that says so."""
        if not report.passed:
            self._counts[self._paths[report.nodeid]] += 1

    def pytest_collection_finish(self, session: Any) -> None:
        # A report holds a test once, however often the arguments name it.
        tests = {(item.path, item.nodeid) for item in session.items}
        self._counts.update(path for path, _ in tests)

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus in _COLLECTED:
            counts = {os.path.relpath(path, self._start): n for path, n in self._counts.items()}
            self._listing.write_text(json.dumps(counts))
            session.exitstatus = 0


class _Chooser:
    def __init__(self, choice: str) -> None:
        self._chosen = {
            Path(os.path.abspath(each)) for each in json.loads(Path(choice).read_text())
        }
        self._above = {folder for path in self._chosen for folder in path.parents}

    def _is_chosen(self, path: Path) -> bool:
        return not self._chosen.isdisjoint([path, *path.parents])

    def _is_needed(self, path: Path) -> bool:
        # Before pytest 8, a package is reached through this file.
        folder = path.parent if path.name == "__init__.py" else path
        return self._is_chosen(path) or folder in self._above

    def pytest_collection(self, session: Any) -> None:
        """pytest never asks whether to ignore a path that its arguments name."""
        config = session.config
        paths = {each: Path(os.path.abspath(each.partition("::")[0])) for each in config.args}
        config.args = [
            each for each in config.args if not paths[each].exists() or self._is_needed(paths[each])
        ]

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if self._is_needed(collection_path) else True

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self._is_chosen(item.path)]
