"""Runs a program again under each of compute-sanitizer's tools. Nothing of these runs is timed."""

import asyncio
from dataclasses import replace

from gpuci.analyses.findings import record_findings
from gpuci.analyses.sanitizer import command
from gpuci.analyses.sanitizer.command import Sanitizer
from gpuci.analyses.sanitizer.log import read_log
from gpuci.analyses.sanitizer.verdict import PATIENCE, ToolRun, judge_tool
from gpuci.errors import TargetError
from gpuci.jobs.context import Workspace
from gpuci.jobs.job import KernelTest
from gpuci.jobs.verdict import Verdict
from gpuci.machine.client import Listener
from gpuci.machine.compilers import Compiler
from gpuci.machine.machine import Machine
from gpuci.results.model import Status
from gpuci.results.readers.program import Report
from gpuci.util.text import one_line
from gpuci.worker.protocol import Step

_LOGGED_BYTES = 32 << 10
_PRINTED_BYTES = 4 << 10


async def sanitize(
    space: Workspace, job: KernelTest, step: Step, report: Report, plain: Verdict
) -> Verdict:
    """`step` has just run, with this report and verdict. Returns the verdict that stands."""
    if not job.checks.sanitize or job.is_base:
        return plain
    if not space.machine.pool.gpus or job.language != "cuda":
        space.machine.info.warn("compute-sanitizer needs an NVIDIA GPU, so it is not run here")
        return plain
    ran_no_kernel = report.lacks_main or report.signatures
    if ran_no_kernel or plain.status not in (Status.PASS, Status.FAIL):
        return plain
    found, trouble = await _run_tools(space, job, step)
    # What names a line says the most. What could not be checked says the least.
    failures = [each for each in (found, plain, trouble) if each and each.status.is_failure]
    for other in failures[1:]:
        space.note(f"without the sanitizer: {other.message}" if other is plain else other.message)
    return failures[0] if failures else plain


async def _run_tools(
    space: Workspace, job: KernelTest, step: Step
) -> tuple[Verdict | None, Verdict | None]:
    """The failure that its findings amount to, and what kept it from checking all."""
    machine = space.machine
    compiler = await machine.compilers.result_for(job)
    key = (command.NAME, compiler.program, job.container)
    try:
        program = await machine.shared.result(key, lambda: _find(machine, job, compiler))
    except TargetError as error:
        return None, Verdict(Status.ERROR, str(error))
    found = None
    for tool in command.TOOLS:
        run = await _run_tool(space, job, step, program, tool)
        if failure := record_findings(space, job.checks, run.log.findings):
            found = found or failure
            if tool == "memcheck" or run.ending.outcome != "exited":
                break
        elif (verdict := judge_tool(run, job)).status.is_failure:
            return found, verdict
        elif verdict.message:
            space.note(verdict.message)
    return found, None


async def _find(machine: Machine, job: KernelTest, compiler: Compiler) -> Sanitizer:
    path = job.target.compute_sanitizer
    places = [path] if path else command.places(compiler.program)
    ending, said = await machine.remote.ask(places, ["", "--help"], container=compiler.container)
    if ending.outcome == "not_found":
        where = f"in {job.container.image}" if job.container else "on this target"
        wrong = f"`compute_sanitizer: {path}` is not a program {where}. Correct the path"
        raise TargetError(wrong if path else f"{where}, {command.MISSING}")
    if found := command.from_help(ending.tool, said):
        return found
    raise TargetError(
        f"{ending.tool or command.NAME} does not work ({one_line(said or ending.outcome, 200)}). "
        "Set `compute_sanitizer` on the target to one that does"
    )


async def _run_tool(
    space: Workspace, job: KernelTest, plain: Step, program: Sanitizer, tool: str
) -> ToolRun:
    machine, path = space.machine, f"{space.folder}/{tool}.log"
    command = program.command(tool, path, plain.commands[0])
    warmup = "0" if plain.env.get("GPUCI_WARMUP_RUNS") == "0" else "1"
    env = {**plain.env, "GPUCI_WARMUP_RUNS": warmup, "GPUCI_BENCHMARK_RUNS": "1"}
    env |= {"GPUCI_REPORT": "/dev/null", "GPUCI_SANITIZING": "1"}
    step = replace(plain, commands=[command], env=env, timeout=PATIENCE * job.timeout, collect=path)
    listener, ending = _Watcher(space, tool), None
    reply = machine.remote.run(step, listener)
    try:
        ending = await reply
    finally:
        listener.note_span(space.result, ending)
    # What the program printed may hold times, so it is kept only where it may explain a failure.
    printed = b"" if ending.succeeded and listener.collected else listener.tail
    space.log.aside(command, printed + listener.collected[:_LOGGED_BYTES])
    text = listener.collected.decode(errors="replace")
    log = await asyncio.to_thread(read_log, text, machine.manifest.sources)
    may_be_lost = ending.gpus and not ending.succeeded
    if may_be_lost and (lost := await machine.pool.examine(reply.id, ending, had_them_alone=False)):
        log.complaints.insert(0, lost)
    for finding in log.findings if tool == "memcheck" and job.settings.allow_gpu_errors else ():
        finding.severity = "warning"  # it may be the very error that the program provokes
    return ToolRun(tool, ending, log)


class _Watcher(Listener):
    def __init__(self, space: Workspace, tool: str) -> None:
        super().__init__()
        self._announce, self._tool, self.tail = space.announce, tool, b""

    def started(self) -> None:
        self._announce(f"running under {self._tool}")

    def printed(self, chunk: bytes) -> None:
        self.tail = (self.tail + chunk)[-_PRINTED_BYTES:]

    def waiting(self, reason: str) -> None:
        self._announce(f"waiting for the GPU: {reason}")
