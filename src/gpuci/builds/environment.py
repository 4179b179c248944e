"""The variables that tell a project's build which compiler and architecture to use."""

import re

from gpuci import archs
from gpuci.machine.compilers import Compiler


def build_variables(compiler: Compiler, arch: str) -> dict[str, str]:
    if archs.language_of(arch) == "hip":
        own = {"ROCM_PATH": compiler.home, "PYTORCH_ROCM_ARCH": arch}
    else:
        number = arch.removeprefix("sm_")
        own = {"CUDA_HOME": compiler.home, "CUDA_PATH": compiler.home, "CUDACXX": compiler.program}
        own |= {"CUDAARCHS": number, "TORCH_CUDA_ARCH_LIST": re.sub(r"(?=\d\D?$)", ".", number)}
    # A hit in ccache would start no compiler, and so show no figures.
    return {**compiler.kind.ENV, **own, "CCACHE_DISABLE": "1"}
