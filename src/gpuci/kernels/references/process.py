"""Compares outputs on gpuci's own machine, under a worker that has none of gpuci's credentials.

As on any target, that worker ends its processes and removes its files however gpuci ends.
"""

import asyncio
import dataclasses
import itertools
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpuci.errors import TargetError
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import JobEnded, describe_exit, judge_step
from gpuci.kernels.references.messages import Answer, Question
from gpuci.machine.client import Listener, Remote, checked
from gpuci.machine.connection import connect
from gpuci.machine.machine import Machine
from gpuci.providers.local import Local
from gpuci.worker.protocol import Step

_EVALUATOR = "gpuci.kernels.references.evaluator"
# A list of what to keep, since no list of what to hide could name every credential.
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|LOGNAME|TMPDIR|TZ|LANG|LC_(ALL|CTYPE|NUMERIC|COLLATE|MESSAGES|TIME)"
    r"|PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|VIRTUAL_ENV|CONDA_PREFIX|LD_LIBRARY_PATH"
    r"|(OMP|MKL|OPENBLAS)_NUM_THREADS|GPUCI_CACHE_DIR|XDG_CACHE_HOME"
)
# A reference holds no GPU's lock, so on a GPU it would disturb another job's timings.
_NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
# Unlike a build, a transfer leaves the core idle. But they all share one link.
_TRANSFERS_AT_ONCE = 2


class _ToLog(Listener):
    def __init__(self, log: JobLog) -> None:
        super().__init__()
        self._log = log

    def printed(self, chunk: bytes) -> None:
        self._log.write(chunk)


class _ToFile(Listener):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.error: OSError | None = None

    def received(self, chunk: bytes) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(chunk)
        except OSError as error:  # it would otherwise end the target's other jobs too
            self.error = error


class ReferenceProcess:
    def __init__(self, remote: Remote, folder: str) -> None:
        self._remote, self._folder, self._numbers = remote, folder, itertools.count()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = Path(self._folder, f"launch{next(self._numbers)}")
        folder.mkdir()
        try:
            yield folder
        finally:
            self._remote.remove(str(folder))

    async def ask(self, question: Question, scratch: Path, timeout: float, log: JobLog) -> Answer:
        """Raises JobEnded if it is cut short."""
        asked, answered = scratch / "question.json", scratch / "answer.json"
        asked.write_text(json.dumps(dataclasses.asdict(question)))
        command = [sys.executable, "-P", "-u", "-m", _EVALUATOR, str(asked), str(answered)]
        env = {**_NO_GPU, "TMPDIR": str(scratch)}
        listener = _ToLog(log)
        step = Step([command], os.getcwd(), timeout, env, collect=str(answered))
        result = await self._remote.run(step, listener)
        if verdict := judge_step(result, "the reference", timeout):
            raise JobEnded.of(verdict)
        try:
            return checked(Answer, json.loads(listener.collected))
        except (ValueError, TargetError):
            return Answer(problem=f"gave no answer: its process {describe_exit(result.code)}")


async def reference_process(machine: Machine) -> ReferenceProcess:
    """One process serves all of a machine's jobs, and lasts as long as they do."""
    secrets = machine.head.project.config.secrets
    hidden = {name for name in os.environ if name in secrets or not _PASSED_ON.fullmatch(name)}

    async def start() -> ReferenceProcess:
        ready: asyncio.Future[ReferenceProcess] = asyncio.get_running_loop().create_future()
        machine.shared.start("reference worker", lambda: keep(ready))
        return await ready

    async def keep(ready: "asyncio.Future[ReferenceProcess]") -> None:
        try:
            async with connect(Local(), hidden=hidden) as connection:
                remote = Remote(connection)
                ready.set_result(ReferenceProcess(remote, (await remote.facts()).folder))
                await asyncio.Event().wait()
        except (OSError, TargetError) as error:
            ready.set_exception(TargetError(f"references cannot run on this machine: {error}"))

    return await machine.shared.result(ReferenceProcess, start)


async def fetch_dump(machine: Machine, path: str, size: int, copy: Path) -> str:
    """Returns where the file is on this machine. The launch has let go of its GPU by now."""
    if machine.transport.shares_files:
        copy = Path(path)
    else:
        listener = _ToFile(copy)
        step = Step(
            [],
            machine.folder,
            timeout=60,
            pool="transfers",
            pool_size=_TRANSFERS_AT_ONCE,
            collect=path,
            collect_limit=size,
        )
        if verdict := judge_step(await machine.remote.run(step, listener), "the transfer", 60):
            raise JobEnded.of(verdict)
        if listener.error:
            raise TargetError(
                f"the outputs could not be kept on this machine: {listener.error.strerror}. "
                "Free some room, or set TMPDIR"
            )
    arrived = copy.stat().st_size if copy.is_file() and not copy.is_symlink() else 0
    if arrived != size:
        raise TargetError(
            f"the outputs have {size:,} bytes, but the target gave {arrived:,}. "
            "If its disk is full, free some, or set TMPDIR there"
        )
    return str(copy)
