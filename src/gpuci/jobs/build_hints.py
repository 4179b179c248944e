"""Says how to supply the header or library that a build lacked."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuci.jobs.compiled import CompiledJob
from gpuci.jobs.context import JobContext
from gpuci.machine.compilers import Compiler
from gpuci.project import git
from gpuci.project.headers import empty_submodules, folders_with
from gpuci.target_tools.flags import values
from gpuci.toolchains import missing
from gpuci.toolchains.cpu.toolchain import Cpu
from gpuci.toolchains.cpu.unsupported import explain
from gpuci.util.text import some_of


def add_hints(
    ctx: JobContext, job: CompiledJob, compiler: Compiler, output: str, *, is_own_build: bool
) -> None:
    """For a failed build. With `is_own_build`, the flags are the project's, not the config's."""
    for hint in _Hints(ctx, job, compiler, is_own_build).of(output):
        ctx.note(hint)


@dataclass(frozen=True)
class _Hints:
    ctx: JobContext
    job: CompiledJob
    compiler: Compiler
    is_own_build: bool

    def of(self, output: str) -> Iterator[str]:
        is_cpu = self.compiler.kind is Cpu
        if header := missing.missing_header(output):
            if folders := folders_with(self._project, header.name, header.included_by):
                yield self._in_project(header.name, folders)
            elif not (is_cpu and explain(output, self.ctx.machine.support.folder)):
                yield self._elsewhere(header)
        for name in missing.missing_libraries(output):
            if supplier := missing.supplier_of(name, False, self.job.language == "hip"):
                yield self._from(supplier, f"lib{name}")
            else:
                yield f"the linker has no lib{name}. Install it, or give its folder with -L"
        if not is_cpu and (unlinked := missing.unlinked_libraries(output)):
            flags = " ".join(f"-l{name}" for name in unlinked)
            yield f"the program calls a library that it is not linked with. {self._add(flags)}"

    def _add(self, flags: str) -> str:
        return f"Add {flags} to " + ("the build's flags" if self.is_own_build else "its `flags`")

    @property
    def _project(self) -> Path:
        return self.ctx.checkout.project.folder

    def _elsewhere(self, header: missing.Header) -> str:
        project, name = self._project, header.name
        if supplier := missing.supplier_of(name, True, self.job.language == "hip"):
            return self._from(supplier, name)
        if templates := folders_with(project, f"{name}.in", header.included_by):
            template = os.path.normpath(f"{templates[0]}/{name}.in")
            return f"{name} is made from {template}. Configure the project's build first"
        if empty := empty_submodules(project):
            return (
                f"{name} may be in the submodule {some_of(empty)}, which is empty. "
                "Run `git submodule update --init --recursive`"
            )
        return f"{name} is not in the project. Install what supplies it, or give its folder with -I"

    def _in_project(self, name: str, folders: list[str]) -> str:
        folder, *others = folders
        path = os.path.normpath(f"{folder}/{name}")
        searched = map(os.path.normpath, values(self.job.flags, "-I", "-isystem"))
        if self.is_own_build and path in git.ignored(self._project, [path]):
            return (
                f"git ignores {path}, so the build's copy of the project lacks it. "
                "Have `run` make it, or list it in `include`"
            )
        if folder in searched:
            return f"{path} was not sent to the target. List it in `include`"
        also = f" (and in {some_of(others)})" if others else ""
        return f"{name} is in {folder}{also}. {self._add(shlex.quote(f'-I{folder}'))}"

    def _from(self, supplier: missing.Supplier, name: str) -> str:
        start, transport = f"{name} is part of {supplier.name}", self.ctx.machine.transport
        if not supplier.extra:
            return f"{start}. {supplier.advice}"
        start += f", which {self.compiler.name} at {self.compiler.home} lacks"
        if self.compiler.container or not transport.shares_files:
            return f"{start}. Install the whole CUDA toolkit there"
        sign = "cublas_v2.h" if supplier.extra == "cuda-libraries" else "nvml.h"
        if (has_it := transport.bundled("nvcc", sign)) and has_it[0] != self.compiler.program:
            home = shlex.quote(os.path.dirname(os.path.dirname(has_it[0])))
            return f"{start}. gpuci's `{supplier.extra}` extra has it: set CUDA_HOME={home}"
        return f"{start}. Install gpuci with its `{supplier.extra}` extra"
