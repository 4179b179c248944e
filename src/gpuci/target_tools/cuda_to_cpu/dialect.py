"""What the real compiler would allow, for the flags that it was given."""

from __future__ import annotations

from typing import NamedTuple, Sequence


class Dialect(NamedTuple):
    # As in `__CUDA_ARCH__`, and 0 for HIP.
    arch: int
    device_lambdas: bool
    relaxed_constexpr: bool
    relocatable: bool
    since_cxx20: bool = False
    # Whether a project's own build links the file, with objects from its host compiler.
    has_own_build: bool = False

    @property
    def is_cuda(self) -> bool:
        return self.arch > 0


def dialect_of(device_pass: Sequence[str]) -> Dialect:
    """From the preprocessor's command line, whose macros are those that nvcc defines."""
    macros = dict(word[2:].partition("=")[::2] for word in device_pass if word.startswith("-D__"))
    has_own_build = "-DGPUCI_SHARED" in device_pass
    if "__CUDA_ARCH__" not in macros:
        return Dialect(0, True, True, True, has_own_build=has_own_build)
    flags = ("__CUDACC_EXTENDED_LAMBDA__", "__CUDACC_RELAXED_CONSTEXPR__", "__CUDACC_RDC__")
    allowed = [flag in macros for flag in flags]
    allowed.append(any(word.startswith("-std=gnu++2") for word in device_pass))
    return Dialect(int(macros["__CUDA_ARCH__"]), *allowed)._replace(has_own_build=has_own_build)
