"""A command that stops early leaves reports that say why, and never those of an earlier run.

This comes before the slow imports, and reads the command line itself, since that may be wrong.
"""

import argparse
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from gpuci.errors import GpuciError
from gpuci.results.saving import FILE_NAME, discard, save

if TYPE_CHECKING:
    from gpuci.results.model import RunResult

_COMMANDS = ("test", "build", "run", "report")
_USAGE_ERROR = 2
_FORMATS = ("json", "junit", "markdown", "html")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Libraries may swallow a KeyboardInterrupt as they load, so a run looks here before it starts.
signals_heard: list[int] = []


@contextmanager
def no_stale_reports(arguments: Sequence[str]) -> Iterator[None]:
    """The old ones go at once, so that not even SIGKILL leaves them."""
    reports = _reports_in(arguments)
    earlier = {path: name for path, name in reports.items() if os.path.exists(path)}
    try:
        for number in _SIGNALS if reports else ():
            if signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, _interrupt)
        for path in earlier:
            discard(path)
        yield
    except BaseException as stop:
        # A mistyped command line makes no new file.
        wanted = earlier if getattr(stop, "code", None) == _USAGE_ERROR else reports
        if unwritten := {path: name for path, name in wanted.items() if not os.path.exists(path)}:
            _save_failure(unwritten, stop)
        raise


def _interrupt(number: int, _: object) -> None:
    signals_heard.append(number)
    raise KeyboardInterrupt


def _reports_in(arguments: Sequence[str]) -> dict[Path, str]:
    """Each one's path and format, less any that the command may have to read first."""
    command = next((word for word in arguments if not word.startswith("-")), None)
    own = list(takewhile(lambda word: word != "--", arguments))
    if command not in _COMMANDS or {"-h", "--help", "--version"}.intersection(own):
        return {}
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in (*_FORMATS, "log-dir", "failed-in", "durations", "config"):
        parser.add_argument(f"--{name}", nargs="?")
    given, others = parser.parse_known_args(own if command == "run" else arguments)
    reports = {Path(path): name for name in _FORMATS if (path := getattr(given, name))}
    if given.log_dir:
        reports[Path(given.log_dir, FILE_NAME)] = "json"
    named = [given.failed_in, given.durations, given.config, *others[1:]]
    inputs = {Path(os.path.realpath(word)) for word in named if word}

    def is_input(path: Path) -> bool:
        is_searched_for = command == "report" and path.name == FILE_NAME
        folder = Path(os.path.realpath(path.parent))
        return Path(os.path.realpath(path)) in inputs or (
            is_searched_for and any(map(folder.is_relative_to, inputs))
        )

    return {path: name for path, name in reports.items() if not is_input(path)}


def _save_failure(paths: dict[Path, str], stop: BaseException) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    from gpuci import reports
    from gpuci.results.model import RunResult

    result = RunResult.starting_now()
    record_stop(result, stop)
    for path, name in paths.items():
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
    result.errors = [why]
