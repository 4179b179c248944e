"""Readies a suite on `cpu` for a project that uses PyTorch. Other projects get nothing."""

import functools
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gpuci import limits
from gpuci.errors import TargetError
from gpuci.jobs.context import JobContext
from gpuci.machine.client import TOOL_ENV, TOOL_SECONDS, Transcript
from gpuci.machine.compilers import Compiler
from gpuci.machine.machine import Machine
from gpuci.project.tree import read_tree
from gpuci.toolchains import pytorch
from gpuci.util.text import one_line
from gpuci.worker.protocol import Step

_IMPORT = re.compile(rb"""\b(?:import|from|importorskip)[\w\s,("']{0,80}?\btorch\b""")
_INLINE_KERNEL = re.compile(rb"\bcuda_sources\b|\b__global__\b")
_READ_BYTES = 1 << 20


def has_inline_kernels(folder: Path) -> bool:
    """Whether a Python file has CUDA source for load_inline()."""
    return _uses_of_torch(folder)[1]


async def prepare_for_cpu(
    ctx: JobContext, compiler: Compiler
) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """Returns the variables to set, and the values to put ahead of what others hold."""
    machine = ctx.machine
    if not _uses_of_torch(ctx.checkout.project.folder)[0]:
        return {}, {}
    building = functools.partial(_build_hook, machine, compiler)
    library = await machine.shared.result((_build_hook, compiler.container), building)
    # AddressSanitizer refuses to run unless its own library is the first.
    prefixes = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return pytorch.variables(machine.support.folder, "cpu"), prefixes


@functools.cache
def _uses_of_torch(folder: Path) -> tuple[bool, bool]:
    """Whether any file imports it, and whether any has inline kernels."""
    is_imported = False
    for name in read_tree(folder, [], limits.UPLOAD_FILES).files:
        if name.endswith(".py"):
            with suppress(OSError), (folder / name).open("rb") as file:
                text = file.read(_READ_BYTES)
                if b"load_inline" in text and _INLINE_KERNEL.search(text):
                    return True, True
                is_imported = is_imported or bool(b"torch" in text and _IMPORT.search(text))
    return is_imported, False


async def _build_hook(machine: Machine, compiler: Compiler) -> str:
    library = f"{machine.new_folder()}-hook.so"
    if unsafe := re.search(r"[\s:]", library):
        raise TargetError(
            f"the temporary folder has {unsafe[0]!r} in its path, which LD_PRELOAD cannot take. "
            "Set TMPDIR on the target to another folder"
        )
    source = machine.support.path("native/pytorch/start_hook.c")
    command = [compiler.program, "-x", "c", "-w", "-shared", "-fPIC", "-Wl,--as-needed", source]
    env, transcript = {**TOOL_ENV, "TMPDIR": machine.folder}, Transcript()
    step = Step(
        [[*command, "-o", library]], machine.folder, TOOL_SECONDS, env, container=compiler.container
    )
    if not (result := await machine.remote.run(step, transcript)).succeeded:
        cause = one_line(transcript.text or result.reason or result.outcome)
        raise TargetError(f"{compiler.name} could not build gpuci's hook for Python: {cause}")
    return library
