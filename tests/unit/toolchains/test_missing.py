"""What a failed build lacked, in each tool's words."""

import pytest

from gpuci.toolchains import missing

CMAKE = """CMake Error at CMakeLists.txt:5 (target_link_libraries):
  Target "a" links to:

    CUDA::cublas

  but the target was not found.  Possible reasons include:
"""


@pytest.mark.parametrize(
    "output",
    [
        "In file included from m.cu:1:\nsrc/a.h:2:10: fatal error: x/y.h: No such file",
        "src/a.h:2:10: fatal error: 'x/y.h' file not found",
        'src/a.h(2): catastrophic error: cannot open source file "x/y.h"',
    ],
)
def test_a_header(output):
    assert missing.missing_header(output) == ("x/y.h", "src/a.h")


@pytest.mark.parametrize(
    "output",
    [
        "/usr/bin/ld: cannot find -lcublas: No such file or directory",
        "ld.lld: error: unable to find library -lcublas",
        "CUDA_cublas_LIBRARY (ADVANCED)\n    linked by target",
        CMAKE,
    ],
)
def test_a_library(output):
    assert missing.missing_libraries(output) == ["cublas"]


@pytest.mark.parametrize(
    ("header", "for_amd", "name"),
    [
        ("thrust/sort.h", False, "CCCL"),
        ("thrust/sort.h", True, "ROCm's rocthrust"),
        ("hipblas/hipblas.h", True, "ROCm's hipblas"),
        ("cublas_v2.h", True, None),
        ("hip/hip_runtime.h", False, "ROCm's HIP"),
        ("torch/extension.h", True, "PyTorch"),
        ("mine.h", False, None),
    ],
)
def test_who_supplies_a_header(header, for_amd, name):
    supplier = missing.supplier_of(header, is_header=True, for_amd=for_amd)
    assert (supplier and supplier.name) == name
