"""Runs a program again under each of compute-sanitizer's tools. Nothing of these runs is timed."""

import asyncio
from dataclasses import replace
from functools import partial

from gpuci.analyses.base import Analysis
from gpuci.analyses.findings import record_findings
from gpuci.analyses.sanitizer import command
from gpuci.analyses.sanitizer.command import Sanitizer
from gpuci.analyses.sanitizer.log import read_log
from gpuci.analyses.sanitizer.verdict import PATIENCE, ToolRun, judge_tool
from gpuci.errors import TargetError
from gpuci.jobs.context import JobContext, Pending, ProgramRun
from gpuci.jobs.job import Job
from gpuci.jobs.verdict import Verdict
from gpuci.machine.machine import Machine
from gpuci.results.model import Status
from gpuci.toolchains.base import BuildOptions
from gpuci.util.text import one_line

_LOGGED_BYTES = 32 << 10
_PRINTED_BYTES = 4 << 10


class ComputeSanitizer(Analysis):
    def is_wanted(self, job: Job) -> bool:
        return job.checks.sanitize

    def unavailable(self, job: Job, machine: Machine) -> str | None:
        is_nvidia = any(gpu.language == "cuda" for gpu in machine.pool.gpus)
        return None if is_nvidia else "compute-sanitizer needs an NVIDIA GPU, so it is not run here"

    def build_options(self, options: BuildOptions) -> BuildOptions:
        return replace(options, line_info=True)

    async def after_program(self, job: Job, run: ProgramRun, ctx: JobContext) -> Verdict:
        plain, ran_no_kernel = run.verdict, run.report.lacks_main or run.report.signatures
        if ran_no_kernel or plain.status not in (Status.PASS, Status.FAIL):
            return plain
        found, trouble = await _run_tools(job, run, ctx)
        # A finding names a line, so it says the most. Trouble with the tool says the least.
        failures = [each for each in (found, plain, trouble) if each and each.status.is_failure]
        for other in failures[1:]:
            ctx.note(f"without the sanitizer: {other.message}" if other is plain else other.message)
        return failures[0] if failures else plain


async def _run_tools(
    job: Job, plain: ProgramRun, ctx: JobContext
) -> tuple[Verdict | None, Verdict | None]:
    """Returns the failure that the findings amount to, and any trouble with the tools."""
    key = (command.NAME, plain.compiler, job.container)
    try:
        program = await ctx.machine.shared.result(key, partial(_find, ctx.machine, job, plain))
    except TargetError as error:
        return None, Verdict(Status.ERROR, str(error))
    found = None
    for tool in command.TOOLS:
        run = await _run_tool(ctx, plain, program, tool)
        if failure := record_findings(ctx, job.checks, run.log.findings):
            found = found or failure
            if tool == "memcheck" or run.result.outcome != "exited":
                break
        elif (verdict := judge_tool(run, job, plain.allow_gpu_errors)).status.is_failure:
            return found, verdict
        elif verdict.message:
            ctx.note(verdict.message)
    return found, None


async def _find(machine: Machine, job: Job, run: ProgramRun) -> Sanitizer:
    path = job.target.compute_sanitizer
    places = [path] if path else command.places(run.compiler)
    result, said = await machine.remote.ask(places, ["", "--help"], container=run.step.container)
    if result.outcome == "not_found":
        where = f"in {job.container.image}" if job.container else "on this target"
        wrong = f"`compute_sanitizer: {path}` is not a program {where}. Correct the path"
        raise TargetError(wrong if path else f"{where}, {command.MISSING}")
    if found := command.from_help(result.tool, said):
        return found
    raise TargetError(
        f"{result.tool or command.NAME} does not work ({one_line(said or result.outcome, 200)}). "
        "Set `compute_sanitizer` on the target to one that does"
    )


async def _run_tool(ctx: JobContext, plain: ProgramRun, program: Sanitizer, tool: str) -> ToolRun:
    step, path = plain.step, f"{ctx.folder}/{tool}.log"
    checked = program.command(tool, path, step.commands[0])
    warmup = "0" if step.env.get("GPUCI_WARMUP_RUNS") == "0" else "1"
    env = {**step.env, "GPUCI_WARMUP_RUNS": warmup, "GPUCI_BENCHMARK_RUNS": "1"}
    env |= {"GPUCI_REPORT": "/dev/null", "GPUCI_SANITIZING": "1"}
    step = replace(step, commands=[checked], env=env, timeout=PATIENCE * step.timeout, collect=path)
    pending = _Unlogged(ctx, step, f"running under {tool}")
    result = await ctx.execute(pending)
    # What the program printed may hold times, so it is kept only where it may explain a failure.
    printed = b"" if result.succeeded and pending.collected else pending.tail
    ctx.log.aside((printed + pending.collected[:_LOGGED_BYTES]).rstrip() + b"\n", checked)
    text = pending.collected.decode(errors="replace")
    log = await asyncio.to_thread(read_log, text, ctx.checkout.manifest.inputs.files)
    if not result.succeeded and (lost := await ctx.examine_gpus(pending, result)):
        log.complaints.insert(0, lost)
    for finding in log.findings if tool == "memcheck" and plain.allow_gpu_errors else ():
        finding.severity = "warning"  # it may be the very error that the program provokes
    return ToolRun(tool, result, log)


class _Unlogged(Pending):
    tail = b""

    def begin_log(self) -> None:
        pass

    def show(self, masked: bytes) -> None:
        self.tail = (self.tail + masked)[-_PRINTED_BYTES:]
