"""Opens saved results. A fork may have written one, so it can name only the files beside it."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from gpuci import limits
from gpuci.errors import GpuciError
from gpuci.results.model import (
    NO_RESULTS,
    PAST_DEADLINE,
    UNTRUSTED,
    Case,
    JobResult,
    Reason,
    RunResult,
)
from gpuci.results.readers.junit import JunitReader
from gpuci.results.saving import FILE_NAME, discard_junit_copies, save


def find_results(paths: Sequence[Path], outputs: Iterable[Path] = ()) -> list[Path]:
    """A folder stands for each result.json in it, except those among a job's returned files.

    An earlier merge's file at one of `outputs` is skipped, unless the folder has no other result.
    """
    found, own = [], set(map(os.path.realpath, outputs))
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(_results_in(path))
        earlier = [each for each in inside if os.path.realpath(each) in own]
        for each in earlier if inside != [path / FILE_NAME] else ():
            _refuse_to_replace_a_run(each)
            inside.remove(each)
        if not inside:
            but = ", but for this command's own" if earlier else ""
            raise GpuciError(f"there is no {FILE_NAME} in {path}{but}. Name the files themselves.")
        found += inside
    return list({os.path.realpath(path): path for path in found}.values())


def load_result(path: Path) -> RunResult:
    try:
        with path.open("rb") as file:
            content = file.read(limits.RESULT_BYTES + 1)
        if len(content) > limits.RESULT_BYTES:
            limit = limits.describe_bytes(limits.RESULT_BYTES)
            raise GpuciError(f"{path} is larger than {limit}, the limit for a result.")
        result = RunResult.model_validate_json(content.decode("utf-8-sig"))
    except OSError as error:
        raise GpuciError(f"{path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise GpuciError(f"{path} is not a result that --json wrote: {_why(error)}.") from None
    if unknown := {job.target for job in result.jobs} - {each.name for each in result.targets}:
        raise GpuciError(f"{path} has a job on `{unknown.pop()}`, which is not among its targets.")
    for target in result.targets:
        target.log = _beside(path, target.log)
    for job in result.jobs:
        _fill_in_reasons(job)
        job.log, job.setup_log = _beside(path, job.log), _beside(path, job.setup_log)
        if job.base:
            job.base.log = _beside(path, job.base.log)
        job.files, job.cases = _beside(path, job.files, os.path.isdir), []
    return result


def recover_cases(job: JobResult) -> list[Case]:
    """A result holds only failed tests. The others come from the JUnit files, if those remain."""
    cases: list[Case] = []
    for path in sorted(Path(job.files, "junit").rglob("*")) if job.files else ():
        if job.files and path.is_file() and path.resolve().is_relative_to(job.files):
            reader = JunitReader()
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    reader.feed(chunk)
            cases += reader.finish()
    if job.tests and len(cases) == job.tests.total:
        return cases
    return [
        Case("", test.name, "failed", 0, test.message, test.text, test.file or "", test.line or 0)
        for test in job.failed_tests or ()
    ]


def gather(result: RunResult, folder: Path) -> None:
    """Saves the result with copies of its jobs' logs and JUnit files, numbered anew."""
    folder.mkdir(parents=True, exist_ok=True)
    discard_junit_copies(folder, kept={job.files for job in result.jobs})
    for number, job in enumerate(result.jobs, 1):
        if job.log and not Path(job.log).is_relative_to(folder.resolve()):
            log = folder.resolve() / f"{number}-{Path(job.log).name.partition('-')[2]}"
            job.log, reports = shutil.copyfile(job.log, str(log)), Path(job.files or "", "junit")
            if job.files and reports.is_dir() and not reports.is_symlink():
                job.files = str(log.with_suffix(""))
                shutil.copytree(reports, Path(job.files, "junit"), True, dirs_exist_ok=True)
    save(result.to_json(), folder / FILE_NAME)


def _fill_in_reasons(job: JobResult) -> None:
    """A result from 0.2.0 has only messages, where later ones also have codes."""
    known = {PAST_DEADLINE: Reason.DEADLINE, UNTRUSTED: Reason.UNTRUSTED}
    reason = Reason.NO_RESULTS if NO_RESULTS in job.message else known.get(job.message)
    for finding in job.findings or ():
        summary = rf"{re.escape(finding.summary)}( \(and \d+ more\))?"
        if re.fullmatch(summary, job.message):
            reason = Reason.FINDING
        for launch in job.launches or ():
            if re.fullmatch(summary, launch.message):
                launch.finding = launch.finding or finding.brief
                if job.message.startswith(f"{launch.name}: {launch.message}"):
                    reason = Reason.FINDING
    job.reason = job.reason or reason


def _refuse_to_replace_a_run(path: Path) -> None:
    """The next merge would take the file for its own output, and leave that run out."""
    result = load_result(path)
    if result.jobs and not result.merged_from:
        raise GpuciError(f"{path} is a leg's result. Give the merged result another path.")


def _results_in(folder: Path) -> Iterator[Path]:
    for parent, children, names in os.walk(folder):
        if FILE_NAME in names:
            children[:] = [name for name in children if f"{name}.log" not in names]
            yield Path(parent, FILE_NAME)


def _beside(
    result: Path, name: str | None, is_right_kind: Callable[[str], bool] = os.path.isfile
) -> str | None:
    folder = os.path.realpath(result.parent)
    path = os.path.realpath(os.path.join(folder, os.path.basename(name or "")))
    # Logs and their folders are numbered, which no file of the user's is likely to be.
    is_ours = os.path.dirname(path) == folder and os.path.basename(path).partition("-")[0].isdigit()
    return path if is_ours and is_right_kind(path) else None


def _why(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return "it is not UTF-8"
    first = error.errors()[0]
    if first["loc"] == ("format",):
        return "its `format` needs a newer gpuci"
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
