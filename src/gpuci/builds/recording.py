"""Starts the recorder for one build, and fetches its report."""

import json
import shlex
from dataclasses import replace

from gpuci import limits
from gpuci.builds.plan import ProjectBuild
from gpuci.builds.report import BuildReport
from gpuci.errors import TargetError
from gpuci.jobs.context import JobContext
from gpuci.jobs.verdict import JobEnded, judge_step
from gpuci.machine.client import TOOL_ENV, TOOL_SECONDS, Reply, StepResult, Transcript, checked
from gpuci.machine.compilers import Compiler
from gpuci.recorder.call import FOLDER_VARIABLE
from gpuci.recorder.settings import Settings
from gpuci.toolchains.base import first_error
from gpuci.util.text import one_line
from gpuci.worker.protocol import ContainerSpec, Step

_LIBRARY = "gpuci-recorder.so"


class Recording:
    def __init__(
        self, ctx: JobContext, job: ProjectBuild, tree: str, container: ContainerSpec | None
    ) -> None:
        assert job.arch
        self._ctx, self._job, self._container = ctx, job, container
        # gcc cannot be told to list its headers in a file that has a space in its path.
        can_cache = (not container or container.is_fixed) and " " not in ctx.folder
        self._settings = Settings(
            folder=ctx.folder,
            tree=tree,
            run_folder=ctx.machine.folder,
            arch=job.arch,
            replaces_archs=job.entry.replace_archs,
            cache_key=f"{ctx.machine.support_digest} {container.image if container else ''}",
            cache_size=ctx.checkout.project.config.cache_size if can_cache else 0,
            shared=list(container.shared) if container else None,
        )

    async def start(self, compiler: Compiler) -> str:
        """Returns the shell commands that have the build's compilers report to the recorder."""
        ctx, library = self._ctx, f"{self._ctx.folder}/{_LIBRARY}"
        if ":" in library:
            raise TargetError(
                "the temporary folder has ':' in its path, which LD_PRELOAD cannot take. "
                "Set TMPDIR on the target to another folder"
            )
        ctx.place([ctx.folder])
        source = ctx.machine.support.path("native/recorder/preload.c")
        build = Step(
            [["", "-x", "c", "-w", "-shared", "-fPIC", source, "-o", library]],
            ctx.folder,
            TOOL_SECONDS,
            {**TOOL_ENV, "TMPDIR": ctx.folder},
            container=self._container,
            tool=("cc", "gcc", "clang", f"{compiler.home}/llvm/bin/clang"),
        )
        serve = Step([self._helper("server")], ctx.folder, TOOL_SECONDS, leaves_helper=True)
        for outcome in [self._send(step) for step in (build, serve)]:
            await self._succeed(*outcome, "start to record the build")
        lists = {"LD_PRELOAD": library}
        if " " in library:  # which ends a name in LD_PRELOAD
            lists = {"LD_PRELOAD": _LIBRARY, "LD_LIBRARY_PATH": ctx.folder}
        added = (f'{name}="${{{name}:+${name}:}}"{shlex.quote(x)}' for name, x in lists.items())
        # AddressSanitizer refuses to run unless its own library is the first.
        return (
            f"export {FOLDER_VARIABLE}={shlex.quote(ctx.folder)} {' '.join(added)} "
            'ASAN_OPTIONS="verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}"; '
        )

    async def report(self, cwd: str) -> BuildReport:
        file, most = f"{self._ctx.folder}/report.json", limits.RESULT_BYTES
        command = self._helper("products", file, *self._job.entry.device_code)
        step = Step([command], cwd, self._job.timeout, collect=file, collect_limit=most)
        transcript = await self._succeed(*self._send(step), "read the device code")
        try:
            report = checked(BuildReport, json.loads(transcript.collected))
        except ValueError:
            raise TargetError("the target sent an unreadable list of kernels") from None
        if report.crash:
            self._ctx.log.write(report.crash.encode())
            cause = one_line(report.crash.strip().rpartition("\n")[2])
            raise TargetError(f"gpuci could not record a compile: {cause}")
        return report

    def _helper(self, module: str, *arguments: str) -> list[str]:
        support = self._ctx.machine.support
        # The recorder imports from other packages of gpuci, so their parent must be a package.
        above = replace(support, folder=support.folder.rpartition("/")[0])
        settings = json.dumps(self._settings._asdict())
        return above.helper(f"gpuci.recorder.{module}", settings, *arguments)

    def _send(self, step: Step) -> tuple[Reply[StepResult], Transcript]:
        after, transcript = [each.id for each in self._ctx.placings], Transcript()
        step = replace(step, after=after, pool="recorder")
        return self._ctx.machine.remote.run(step, transcript), transcript

    async def _succeed(
        self, reply: Reply[StepResult], transcript: Transcript, doing: str
    ) -> Transcript:
        if (result := await reply).succeeded:
            return transcript
        for placing in self._ctx.placings:
            await placing  # raises, if that is why the step was skipped
        if result.outcome == "not_found":
            raise TargetError(f"gpuci needs a C compiler to {doing}. Install gcc")
        if verdict := judge_step(result, f"the step to {doing}", self._job.timeout):
            raise JobEnded.of(verdict)
        cause = first_error(transcript.text) or transcript.text.strip().rpartition("\n")[2]
        raise TargetError(f"could not {doing}: {one_line(cause)}")
