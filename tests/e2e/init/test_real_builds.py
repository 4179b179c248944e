"""The configs that `gpuci init` writes work unedited. The guide's tests cover CMake."""

import os

import pytest

from support.components import require

pytestmark = pytest.mark.extended

PROGRAM = """
    __global__ void fill(int* values) { values[threadIdx.x] = 7; }
    int main() {
      int* values;
      cudaMallocManaged(&values, 32 * sizeof(int));
      fill<<<1, 33>>>(values);
      cudaDeviceSynchronize();
      return values[0] != 7;
    }
"""
MAKE = {
    "gpu/fill.cu": PROGRAM,
    "gpu/Makefile": """
        USE_CUDA = 0
        NVCC = /usr/local/cuda-9.2/bin/nvcc
        SM := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader)
        help:
        \t@echo Choose a target.
        ifeq ($(USE_CUDA), 1)
        fill: fill.cu
        \t$(NVCC) -arch=sm_$(SM) -o $@ $<
        endif
        check: fill
        \t./fill
        """,
}
AUTOTOOLS = {
    "fill.cu": PROGRAM,
    "configure.ac": """
        AC_INIT([fill], [1])
        AM_INIT_AUTOMAKE([foreign])
        AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [The toolkit])])
        AC_SUBST([NVCC], [$with_cuda/bin/nvcc])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """,
    "Makefile.am": "noinst_SCRIPTS = fill\nTESTS = fill\n"
    "fill: fill.cu\n\t$(NVCC) -arch=sm_35 -o $@ fill.cu\n",
}


@pytest.mark.parametrize("files", [MAKE, AUTOTOOLS], ids=["make", "autotools"])
def test_resources_and_a_finding(project, cuda_toolkit, files):
    tools = require("autoreconf" if files is AUTOTOOLS else "make")
    project.env |= {"CUDA_HOME": str(cuda_toolkit)}
    project.env["PATH"] += f":{os.path.dirname(tools)}"
    project.write(files)
    assert project.run("init").code == 0

    job = project.build("--arch", "sm_86").job
    assert (job["status"], [each["kernel"] for each in job["resources"]]) == ("pass", ["fill"])
    (finding,) = project.run_suites("-t", "cpu").job["findings"]
    source = next(iter(files))
    assert (finding["kind"], finding["file"], finding["line"]) == ("out_of_bounds", source, 2)
