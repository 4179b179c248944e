"""Asks the project's Python for the flags of a file that includes PyTorch's headers."""

import glob
import json
from collections.abc import Sequence
from dataclasses import replace

from gpuci.errors import TargetError
from gpuci.jobs.context import JobContext
from gpuci.kernels.cpp.inputs import files_read
from gpuci.kernels.overriding import not_overridden
from gpuci.kernels.plan import KernelBuild
from gpuci.machine.client import checked
from gpuci.machine.compilers import Compiler
from gpuci.machine.machine import Machine
from gpuci.target_tools.flags import values
from gpuci.toolchains import pytorch
from gpuci.toolchains.cpu.toolchain import Cpu
from gpuci.worker.protocol import ContainerSpec

_ACTIVE = ("$VIRTUAL_ENV/bin/python", "$CONDA_PREFIX/bin/python")
_IN_THE_PROJECT = (".venv/bin/python", "venv/bin/python")
_IMPORT_SECONDS = 120


async def with_pytorch_flags(ctx: JobContext, job: KernelBuild, compiler: Compiler) -> KernelBuild:
    """If no Python has torch, the compiler decides, since the #include may be under an #if."""
    machine, container, for_cpu = ctx.machine, compiler.container, compiler.kind is Cpu
    is_given = any("torch/include" in folder for folder in values(job.flags, "-I", "-isystem"))
    if (is_given and not for_cpu) or not _includes_torch(ctx, job):
        return job
    found = await machine.shared.result(
        (_ask, job.container, for_cpu), lambda: _ask(machine, container, for_cpu)
    )
    if not found:
        return job
    python, flags = found
    if job.language == "hip":
        flags = [flag for flag in flags if not flag.startswith("--expt-")]

    def before(own: Sequence[str]) -> list[str]:
        return [*not_overridden(flags, by=own), *own]

    return replace(
        job,
        flags=before(job.flags),
        source_flags={source: before(own) for source, own in job.source_flags.items()},
        notes=[*job.notes, f"it has PyTorch's flags, from {python}"],
    )


def _includes_torch(ctx: JobContext, job: KernelBuild) -> bool:
    """A header that the project has itself does not count."""
    scanner = ctx.checkout.manifest.scanner
    files = files_read(job, scanner)
    names = filter(pytorch.HEADER.fullmatch, scanner.included_by(files))
    return any(not any(f"/{file}".endswith(f"/{name}") for file in files) for name in names)


async def _ask(
    machine: Machine, container: ContainerSpec | None, for_cpu: bool
) -> tuple[str, list[str]] | None:
    """The first Python that has torch, and its flags."""
    await machine.head.placed
    own = (glob.escape(f"{machine.head.root}/{name}") for name in _IN_THE_PROJECT)
    command = pytorch.flags_command(machine.support, "", for_cpu)
    for python in (*_ACTIVE, *own, "python3", "python", glob.escape(machine.support.python)):
        ending, said = await machine.remote.ask(
            [python], command, timeout=_IMPORT_SECONDS, container=container
        )
        if ending.outcome == "timeout":
            raise TargetError(f"{ending.tool} took over {_IMPORT_SECONDS} s to import torch")
        if ending.succeeded:
            try:
                return ending.tool, checked(list[str], json.loads(said.strip().rpartition("\n")[2]))
            except ValueError:
                raise TargetError(f"{ending.tool} did not give PyTorch's flags") from None
    return None
