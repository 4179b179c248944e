"""The runtime API for C files. It is derived from the C++ headers, so the two cannot disagree."""

import re
from pathlib import Path

_DIM3 = "typedef struct dim3 { unsigned x, y, z; } dim3;\n"
_ONLY_HIP = """
#include <gpuci_cpu/hip_names.h>
static inline hipError_t hipInit(unsigned flags) { return hipSuccess; }
#define hipHostMalloc cudaHostAlloc
"""


def c_header(headers: Path, is_hip: bool) -> str:
    """The types, and the plain functions of api.h without their default arguments."""
    types, api, runtime, hip = (
        (headers / name).read_text("utf-8")
        for name in ("gpuci_cpu/types.h", "gpuci_cpu/api.h", "cuda_runtime.h", "hip/hip_runtime.h")
    )
    # C names an enum or a struct by its tag alone only after a typedef.
    tags = re.findall(r"^(enum|struct) (\w+) \{", types, re.MULTILINE)
    functions = api.partition('extern "C" {')[2].partition('}  // extern "C"')[0]
    versions = re.findall(r"^#define (?:CUDART|HIP)_VERSION.*\n", hip if is_hip else runtime, re.M)
    return "".join(
        [
            "#pragma once\n#pragma GCC system_header\n",
            *versions,
            *(f"typedef {kind} {name} {name};\n" for kind, name in tags),
            types.replace('#include "vectors.h"\n', _DIM3),
            re.sub(r" = \w+", "", functions),
            _ONLY_HIP if is_hip else "",
        ]
    )
