"""A command that stops early leaves reports that say why, and never those of an earlier run.

This comes before the slow imports, and reads the command line itself, since that may be wrong.
"""

import argparse
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from gpuci.errors import GpuciError
from gpuci.results.saving import FILE_NAME, discard, discard_junit_copies, is_report, save

if TYPE_CHECKING:
    from gpuci.results.model import RunResult

_COMMANDS = ("test", "build", "run", "report")
_USAGE_ERROR = 2
_FORMATS = ("json", "junit", "markdown", "html")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Libraries may swallow a KeyboardInterrupt as they load, so a run looks here before it starts.
signals_heard: list[int] = []


@dataclass
class _Files:
    """The files that a command line names."""

    # Each report's format.
    reports: dict[Path, str] = field(default_factory=dict)
    log_folder: Path | None = None
    results: list[Path] = field(default_factory=list)
    is_merge: bool = False

    def is_input(self, path: Path) -> bool:
        folder = _real(path.parent)
        is_searched_for = path.name == FILE_NAME and any(map(folder.is_relative_to, self.results))
        return is_searched_for or _real(path) in self.results


@contextmanager
def no_stale_reports(arguments: Sequence[str]) -> Iterator[None]:
    """Removes old reports at once, so that even SIGKILL leaves none. Inputs are kept."""
    files = _files_in(arguments)
    earlier = {path: _version(path) for path in files.reports if is_report(path)}
    try:
        for number in _SIGNALS if files.reports else ():
            if signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, _interrupt)
        for path in earlier:
            if not files.is_input(path):
                discard(path)
        if files.log_folder and not files.is_merge:
            discard_junit_copies(files.log_folder)
        yield
    except BaseException as stop:
        # A mistyped command line makes no new file.
        wanted = earlier if getattr(stop, "code", None) == _USAGE_ERROR else files.reports
        unwritten = [path for path in wanted if _version(path) in (None, earlier.get(path))]
        if unwritten:
            _save_failure({path: files.reports[path] for path in unwritten}, stop)
        if files.log_folder and files.log_folder / FILE_NAME in unwritten:
            discard_junit_copies(files.log_folder)
        raise


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _version(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _interrupt(number: int, _: object) -> None:
    signals_heard.append(number)
    raise KeyboardInterrupt


def _files_in(arguments: Sequence[str]) -> _Files:
    command = next((word for word in arguments if not word.startswith("-")), None)
    own = list(takewhile(lambda word: word != "--", arguments))
    if command not in _COMMANDS or {"-h", "--help", "--version"}.intersection(own):
        return _Files()
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in (*_FORMATS, "log-dir", "failed-in"):
        parser.add_argument(f"--{name}", nargs="?")
    given, others = parser.parse_known_args(own if command == "run" else arguments)
    reports = {Path(path): name for name in _FORMATS if (path := getattr(given, name))}
    log_folder = Path(given.log_dir) if given.log_dir else None
    if log_folder:
        reports[log_folder / FILE_NAME] = "json"
    is_merge = command == "report"
    results = filter(None, others[1:] if is_merge else [given.failed_in])
    return _Files(reports, log_folder, list(map(_real, results)), is_merge)


def _save_failure(paths: dict[Path, str], stop: BaseException) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    from gpuci import reports
    from gpuci.results.model import RunResult

    for path, name in paths.items():
        try:  # a report that was also an input keeps its jobs
            result, name = RunResult.model_validate_json(path.read_text("utf-8-sig")), "json"
        except (OSError, ValueError):
            result = RunResult.starting_now()
        record_stop(result, stop)
        with suppress(GpuciError):  # the first error is the one to tell of
            save(reports.files(**{name: path})[path](result), path)


def record_stop(result: "RunResult", stop: BaseException) -> None:
    while isinstance(stop, SystemExit) and stop.__context__:  # typer exits as it handles the cause
        stop = stop.__context__
    if isinstance(stop.__cause__ or stop, KeyboardInterrupt):
        result.interrupted, why = True, "a signal stopped gpuci"
    elif isinstance(stop, GpuciError | OSError):
        why = str(stop)
    elif hasattr(stop, "format_message"):  # a usage error
        why = stop.format_message()
    else:
        why = f"gpuci stopped on {type(stop).__name__}. Its standard error says more."
    result.errors = list(dict.fromkeys([*(result.errors or ()), why]))
