"""Sends back what a suite's job left: its reports, its artifacts and its output folder."""

from __future__ import annotations

import fnmatch
import os
from functools import partial
from pathlib import Path
from string import Template
from typing import Callable, Iterator, Sequence

from ..hosts import Env
from ..protocol import SuiteSpec

_NANOSECONDS = 10**9


class OutputCollector:
    def __init__(self, suite: SuiteSpec, env: Env, within: list[str]) -> None:
        """Must be made just before the job starts, to tell old reports from new ones.

        `within` are the folders that the job can see, which a link must not lead out of.
        """
        self._suite, self._env = suite, env
        self._within = tuple(os.path.join(os.path.realpath(folder), "") for folder in within)
        self._reports = [("junit", each) for each in suite.junit]
        self._reports += [("metrics", each) for each in suite.metrics]
        self._job_started = _creation_time(Path(suite.folder, "started"))
        # A set-up, an earlier attempt or another job of the run may have written an artifact.
        self._run_started = _creation_time(Path(suite.folder).parent / "first-step")
        self._old_reports = self._signatures([*suite.junit, *suite.metrics])
        self._old_artifacts = self._signatures(suite.artifacts)

    def send(
        self, send_event: Callable[..., None], send_file: Callable[[str, str, int], None]
    ) -> None:
        files_left, bytes_left = self._suite.most_files, self._suite.most_bytes
        for kind, path, pattern in self._files(send_event):
            name = self._name(path)
            tell = partial(send_event, kind=kind, name=name)
            try:
                if not os.path.join(os.path.realpath(path), "").startswith(self._within):
                    tell(event="left", reason="it is outside the container")
                    continue
                status = os.stat(path)
                if not files_left or status.st_size > bytes_left:
                    tell(event="left")
                    continue
                files_left, bytes_left = files_left - 1, bytes_left - status.st_size
                tell(event="begin", pattern=pattern, executable=bool(status.st_mode & 0o100))
                send_file(path, "piece", status.st_size)
            except BrokenPipeError:
                raise
            except OSError as error:
                tell(event="left", reason=error.strerror)

    def _files(self, send_event: Callable[..., None]) -> Iterator[tuple[str, str, str]]:
        """Each file's kind and path, and for a report the pattern that found it."""
        reports = set()
        for kind, pattern in self._reports:
            found = self._find(pattern)
            new = [path for path in found if self._is_new_report(path)]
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
                is_new = self._is_new_artifact(path)
                send_event(event="match", pattern=pattern, name=self._name(path), is_new=is_new)
            if not found:
                reason = self._why_none(pattern)
                send_event(event="missing", kind="artifacts", name=pattern, reason=reason)
        for path, kind in others.items():
            if os.path.realpath(path) not in reports:
                yield kind, path, ""

    def _signatures(self, patterns: Sequence[str]) -> set[tuple[int, ...]]:
        return {_signature(path) for pattern in patterns for path in self._find(pattern)}

    def _is_new_report(self, path: str) -> bool:
        if not (signature := _signature(path)) or signature in self._old_reports:
            return False
        written = signature[0]
        # Some file systems keep whole seconds.
        return written >= self._job_started - (0 if written % _NANOSECONDS else _NANOSECONDS)

    def _is_new_artifact(self, path: str) -> bool:
        if not (signature := _signature(path)) or signature not in self._old_artifacts:
            return True
        # An uploaded file can have the same ctime as the marker, but it keeps its older mtime.
        modified, changed = signature[:2]
        return changed > self._run_started or min(modified, changed) >= self._run_started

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


def _creation_time(marker: Path) -> int:
    """Makes the marker if it is missing. Its time is the file system's, which lags Python's."""
    os.close(os.open(marker, os.O_CREAT | os.O_RDONLY, 0o600))
    return marker.stat().st_mtime_ns


def _signature(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def find(pattern: str, cwd: str) -> list[str]:
    """`**` is any number of folders, and a folder stands for all that is in it."""
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    by_real_path: dict[str, str] = {}
    for path in _matches("/" if pattern.startswith("/") else cwd, parts, set()):
        # libx.so and libx.so.1 are both wanted, though one is a link to the other.
        folder, name = os.path.split(path)
        by_real_path.setdefault(os.path.join(os.path.realpath(folder), name), path)
    return sorted(by_real_path.values())


def _matches(path: str, parts: list[str], seen: set[tuple[str, int]]) -> Iterator[str]:
    """Follows symbolic links, but reads each folder once."""
    if not os.path.isdir(path):
        if parts in ([], ["**"]) and os.path.isfile(path):
            yield path
        return
    first, *rest = parts = parts or ["**"]
    if first == "**":
        state = (os.path.realpath(path), len(parts))
        if state in seen:
            return
        seen.add(state)
        if rest:
            yield from _matches(path, rest, seen)
        for name in _names(path, "*"):
            yield from _matches(os.path.join(path, name), parts, seen)
        return
    for name in [first] if os.path.lexists(os.path.join(path, first)) else _names(path, first):
        yield from _matches(os.path.join(path, name), rest, seen)


def _names(folder: str, pattern: str) -> list[str]:
    """As in a shell, only a dot matches a leading dot."""
    try:
        names = sorted(fnmatch.filter(os.listdir(folder), pattern))
    except OSError:
        return []
    return [name for name in names if name[0] != "." or pattern[0] == "."]
