"""Sends back what a suite's job left: its reports, its artifacts and its output folder."""

from __future__ import annotations

import os
from pathlib import Path
from string import Template
from typing import Callable, Iterator

from .found_files import Changed, Since, find
from .hosts import Env
from .protocol import SuiteSpec


class OutputCollector:
    def __init__(self, suite: SuiteSpec, env: Env, within: list[str]) -> None:
        """Must be made just before the job starts, to tell old reports from new ones.

        `within` are the folders that the job can see, which a link must not lead out of.
        """
        self._suite, self._env = suite, env
        self._within = tuple(os.path.join(os.path.realpath(folder), "") for folder in within)
        marker = Path(suite.folder, "started")
        marker.touch()
        self._reports = [("junit", each) for each in suite.junit]
        self._reports += [("metrics", each) for each in suite.metrics]
        self._since = Since(str(marker), [p for _, each in self._reports for p in self._find(each)])
        artifacts = [path for pattern in suite.artifacts for path in self._find(pattern)]
        # A set-up, an earlier attempt or another job of the run may have written an artifact.
        self._changed = Changed(str(Path(suite.folder).parent / "first-step"), artifacts)

    def send(
        self, send_event: Callable[..., None], send_file: Callable[[str, str, int], None]
    ) -> None:
        files_left, bytes_left = self._suite.most_files, self._suite.most_bytes
        for kind, path, pattern in self._files(send_event):
            name = self._name(path)
            try:
                if not os.path.join(os.path.realpath(path), "").startswith(self._within):
                    send_event(
                        event="left", kind=kind, name=name, reason="it is outside the container"
                    )
                    continue
                status = os.stat(path)
                if not files_left or status.st_size > bytes_left:
                    send_event(event="left", kind=kind, name=name)
                    continue
                files_left, bytes_left = files_left - 1, bytes_left - status.st_size
                executable = bool(status.st_mode & 0o100)
                send_event(
                    event="begin", kind=kind, name=name, pattern=pattern, executable=executable
                )
                send_file(path, "piece", status.st_size)
            except BrokenPipeError:
                raise
            except OSError as error:
                send_event(event="left", kind=kind, name=name, reason=error.strerror)

    def _files(self, send_event: Callable[..., None]) -> Iterator[tuple[str, str, str]]:
        """Each file's kind and path, and for a report the pattern that found it."""
        reports = set()
        for kind, pattern in self._reports:
            found = self._find(pattern)
            new = [path for path in found if self._since.is_new(path)]
            for path in new:
                if os.path.realpath(path) not in reports:
                    reports.add(os.path.realpath(path))
                    yield kind, path, pattern
            if not new:
                reason = "is older than the job" if found else self._why_none(pattern)
                send_event(event="missing", kind=kind, name=pattern, reason=reason)
        others = dict.fromkeys(find("**", self._env["GPUCI_OUTPUT"]), "output")
        for pattern in self._suite.artifacts:
            found = self._find(pattern)
            others.update(dict.fromkeys(found, "artifacts"))
            for path in found[: self._suite.most_files]:
                is_new = self._changed.is_new(path)
                send_event(event="match", pattern=pattern, name=self._name(path), is_new=is_new)
            if not found:
                send_event(
                    event="missing", kind="artifacts", name=pattern, reason=self._why_none(pattern)
                )
        for path, kind in others.items():
            if os.path.realpath(path) not in reports:
                yield kind, path, ""

    def _why_none(self, pattern: str) -> str:
        try:
            path = Path(self._suite.cwd, Template(pattern).substitute(self._env))
        except (KeyError, ValueError):
            return "names a variable that is not gpuci's, nor in `env` or `matrix`"
        for part in (path, *path.parents):
            if os.path.islink(part) and not os.path.exists(part):
                return f"is behind a link to {os.readlink(part)}, which the target does not have"
        return "was not written"

    def _find(self, pattern: str) -> list[str]:
        return find(Template(pattern).safe_substitute(self._env), self._suite.cwd)

    def _name(self, path: str) -> str:
        path = os.path.normpath(path)
        for folder in (self._env["GPUCI_OUTPUT"], self._suite.root):
            if path.startswith(os.path.join(os.path.normpath(folder), "")):
                return os.path.relpath(path, folder)
        return path.lstrip("/")
