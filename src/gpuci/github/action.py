"""The Action's three steps: prepare, run and finish.

The last step is separate so that it also runs after a cancel or a kill. The steps also keep the
token out of the environment of the process that runs the project's code.
"""

import contextlib
import io
import json
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from gpuci import reports
from gpuci.errors import GpuciError, TargetError
from gpuci.github import caching, forks, rentals, run_lock, runner, uploads
from gpuci.github.base import find_base
from gpuci.github.context import Context
from gpuci.github.inputs import Inputs
from gpuci.github.job import Job
from gpuci.github.ssh_files import ssh_files
from gpuci.reports.formatting import verdict_line
from gpuci.reports.terminal import print_report
from gpuci.results.loading import load_result, recover_cases
from gpuci.results.model import RunResult
from gpuci.results.saving import FILE_NAME, save
from gpuci.util.text import printable

_REPORTS = {"json": FILE_NAME, "junit": "junit.xml", "markdown": "report.md", "html": "report.html"}
# A later step can take an output through its environment only if it is under 128 KiB.
_RESULTS_BYTES = 100_000
_NOT_PINNED = (
    "its host key is not pinned, so another machine could pass for it. "
    "Set the input known-hosts, or host_key on the target"
)


def prepare() -> None:
    job = Job(
        inputs=Inputs.of(os.environ),
        folder=Path(tempfile.mkdtemp(prefix="gpuci-", dir=os.environ["RUNNER_TEMP"])),
        context=Context.of(os.environ),
        matrix=json.loads(os.environ.get("GPUCI_MATRIX") or "{}") or {},
        matrix_jobs=int(os.environ.get("GPUCI_LEGS") or 1),
    )
    if job.inputs.base and job.inputs.runs_code:
        folder, token = Path(job.inputs.config).parent, os.environ.get("GPUCI_TOKEN", "").strip()
        job.inputs.base = find_base(job.inputs.base, job.context, folder.absolute(), token)
        if not job.inputs.base:
            print("This event has no base, so nothing is compared.")
    path = job.folder / "job.json"
    save(job.model_dump_json(), path)
    # The paths are set now, since `timeout-minutes` can keep the last step from running.
    runner.set_outputs({"job": path, "folder": job.reports, **_report_paths(job)})
    if job.uses_github_cache and job.cache:
        # Decided here, before any of the project's code has run.
        saves = str(forks.may_write_caches(job.context)).lower()
        paths, prefix = caching.paths(job.cache), caching.key_prefix(job.cache_name)
        runner.set_outputs({"cache-paths": paths, "cache-prefix": prefix, "saves-cache": saves})


def run(gpuci: Callable[[list[str]], None]) -> None:
    """`gpuci` runs a command line. Whatever goes wrong is left in the result for `finish`."""
    job, key = Job.handed_over(), os.environ.pop("GPUCI_SSH_KEY", "")
    if not run_lock.take(job.folder):
        return
    os.dup2(1, 2)  # otherwise a line on stderr could come before `stop-commands`
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if job.cache:
        os.environ["GPUCI_CACHE_DIR"] = str(job.cache)
    with runner.commands_stopped(), _errors_recorded(job):
        if refusal := forks.refusal(job.context, job.inputs):
            raise GpuciError(refusal)
        if os.environ.get("GPUCI_BREV_TOKEN", "").strip() and job.inputs.command != "report":
            try:
                rentals.install_brev(job.folder)
            except TargetError as error:  # only the targets that need Brev will fail
                print(f"warning: {error}")
        rentals.set_up(job.folder)
        command = [job.inputs.command, *_own_options(job, bool(key)), *job.inputs.arguments()]
        if job.inputs.command == "plan":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                gpuci(command)
            print(printed.getvalue(), end="")
            save(printed.getvalue(), job.folder / "plan")
            return
        with ssh_files(job.folder / "ssh", key, job.inputs.known_hosts):
            gpuci(command)


def finish() -> bool:
    """Returns whether the step succeeds."""
    from gpuci.github import publish  # httpx is slow to import

    job = Job.handed_over()
    was_running = run_lock.stop_holder(job.folder)
    if (plan := job.folder / "plan").exists():
        _set_plan_outputs(plan.read_text("utf-8"))
        return True
    result = _result(job)
    result.interrupted |= was_running
    rentals.set_up(job.folder)
    with ssh_files(job.folder / "ssh"):  # releasing a cluster's job needs the key
        rentals.sweep(result)
    result.title = job.inputs.name or result.title or job.title
    for target in result.targets:
        if target.host_key_pinned is False:
            target.warn(_NOT_PINNED)
    if count := uploads.rename_refused(job.reports):
        print(f"{count:,} of the returned names now have _ where upload-artifact would refuse them")
    _write_reports(job, result)
    publish.show_in_run(result, job.context)
    if job.inputs.post_comment and job.context.has_pull_request:
        token = os.environ.get("GITHUB_TOKEN", "")
        publish.show_on_pull_request(result, job.context, token, job.step_id, job.matrix_jobs)
    if job.uses_github_cache and job.cache:
        runner.set_outputs({"cache-key": caching.key(job.cache_name, job.cache)})
    print(verdict_line(result))
    return result.passed or not job.inputs.fail_on_error


def _own_options(job: Job, has_ssh_key: bool) -> Iterator[str]:
    if job.inputs.command != "plan":
        yield f"--log-dir={job.reports}"
        yield from (f"--{name}={path}" for name, path in _report_paths(job).items())
    if job.inputs.command == "report":
        return
    if forks.is_kept_off_gpus(job.context, job.inputs, has_ssh_key):
        yield "--untrusted"
    elif not forks.may_write_caches(job.context) and job.inputs.command in ("test", "build"):
        yield "--no-cache"  # each target has a cache too, and trusted runs read it


def _report_paths(job: Job) -> dict[str, Path]:
    return {name: job.reports / file for name, file in _REPORTS.items()}


@contextlib.contextmanager
def _errors_recorded(job: Job) -> Iterator[None]:
    try:
        yield
    except (GpuciError, OSError, KeyboardInterrupt) as error:
        path = job.reports / FILE_NAME
        result = load_result(path) if path.exists() else RunResult.starting_now()
        if isinstance(error, KeyboardInterrupt):
            result.interrupted = True
        elif printable(str(error)) not in (result.errors or ()):  # the command may have saved it
            result.errors = [*(result.errors or ()), str(error)]
        save(result.to_json(), path)


def _result(job: Job) -> RunResult:
    """Never raises, since machines must be released whatever became of the result."""
    problem = "gpuci ended before it had a result. The step's log may say why."
    if (job.reports / FILE_NAME).exists():
        try:
            return load_result(job.reports / FILE_NAME)
        except GpuciError as error:
            problem = str(error)
    return RunResult.starting_now(errors=[problem])


def _write_reports(job: Job, result: RunResult) -> None:
    for each in result.jobs:
        each.cases = recover_cases(each)
    for path, render in reports.files(**_report_paths(job)).items():
        save(render(result), path)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        print_report(result, verbose=False)
    text = printed.getvalue().rstrip().encode()
    if len(text) > _RESULTS_BYTES:
        text = text[:_RESULTS_BYTES] + f"\n[...]\n{verdict_line(result)}".encode()
    outputs = {"passed": str(result.passed).lower(), "results": text.decode(errors="ignore")}
    runner.set_outputs(outputs)


def _set_plan_outputs(printed: str) -> None:
    runner.set_outputs({"results": printed[: _RESULTS_BYTES // 4].rstrip()})
    if printed.startswith("{"):
        runner.set_outputs({"matrix": printed.strip(), "legs": len(json.loads(printed)["include"])})
