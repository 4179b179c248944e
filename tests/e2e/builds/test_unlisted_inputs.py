"""Inputs that no compiler lists. The cache must see them change, or keep nothing."""

import shutil
import subprocess

import pytest

PASTING = "#define S(x) #x\n#define CAT(a, b) a##b\n#define XS(x) S(x)\n"
PROBE = PASTING + "%s\nint main() { return 1; }\n#else\nint main() { return 0; }\n#endif\n"
ASSEMBLED = (
    PASTING
    + r"""asm(".data\n.globl v\nv:\n" %s " \"v.s\"\n.text");
extern "C" int v;
int main() { return v; }
"""
)
# Each returns 0, until opt.h and src/opt appear and v.s changes.
STALE = {
    "computed": PROBE % "#define HAS(x) __has_include(S(x.h))\n#if HAS(opt)",
    "pasted_probe": PROBE % "#if CAT(__has_, include)(S(opt.h))",
    "wrapped_probe": PROBE
    % '#define MY_HAS_INCLUDE(x) __has_include(x)\n#if MY_HAS_INCLUDE("opt")',
    "include": ASSEMBLED % '".include"',
    "split": ASSEMBLED % '".inc" "lude"',
    "pasted": ASSEMBLED % '"." XS(CAT(inc, lude))',
}


@pytest.mark.extended
def test_what_macros_and_the_assembler_read_is_never_stale(project):
    project.write({f"src/{name}.cu": text for name, text in STALE.items()} | {"v.s": ".long 0\n"})
    assert set(project.test("-t", "cpu").statuses.values()) == {"pass"}
    project.write({"src/opt.h": "", "src/opt": "", "v.s": ".long 1\n"})
    assert set(project.test("-t", "cpu").statuses.values()) == {"fail"}


@pytest.mark.extended
def test_nor_is_it_with_a_gpus_compiler(project, compilers):
    names = ("pasted.cu", "pasted.hip")
    host_only = f"#ifndef __HIP_DEVICE_COMPILE__\n{STALE['pasted']}\n#endif"
    project.write(dict.fromkeys(names, host_only) | {"v.s": ".long 0\n"})
    assert project.build("-a", "90,gfx942").statuses == dict.fromkeys(names, "pass")
    project.write({"v.s": '.error "changed"\n'})
    assert project.build("-a", "90,gfx942").statuses == dict.fromkeys(names, "build_error")


@pytest.mark.extended
def test_libraries_headers_and_inline_ptx_are_still_cached(project, compilers):
    host = "".join(f"#include <{name}>\n" for name in ("vector", "thread", "sys/stat.h", "random"))
    device = """
        #include <cuda/atomic>
        #include <cuda_fp16.h>
        #define LOAD(type, p) asm volatile("ld.global." #type " %0, [%1];" : "=r"(*p) : "l"(p))
        __global__ void k(int* p) { LOAD(u32, p); }
    """
    project.write(
        {"a.cu": host + device, "a.hip": host + '__global__ void k() { asm("s_nop 0"); }'}
    )
    project.build("-a", "90,gfx942")
    assert [job["cached"] for job in project.build("-a", "90,gfx942").jobs.values()] == [True] * 2


def test_a_linker_script_that_includes_another(project):
    source = 'extern "C" char v[];\nint main() { return v[0] != 1; }\nchar a = 1, b = 2;'
    project.write({"a.cu": source, "outer.ld": "INCLUDE inner.ld", "inner.ld": "v = a;"})
    project.write({"gpuci.yml": {"nvcc_flags": "-Xlinker outer.ld", "checks": "off"}})
    assert project.test("-t", "cpu").job["status"] == "pass"
    project.write({"inner.ld": "v = b;"})
    assert project.test("-t", "cpu").job["status"] == "fail"


@pytest.mark.extended
def test_a_precompiled_header_that_appears(project):
    files = {"a.cu": "int v();\nint main() { return v(); }", "v.h": "#define V 0"}
    project.write(files | {"v.cpp": '#include "v.h"\nint v() { return V; }'})
    project.write({"gpuci.yml": {"kernels": {"files": "a.cu", "sources": "v.cpp"}}})
    assert [project.test("-t", "cpu").job["cached"] for _ in "12"][1]
    subprocess.run([shutil.which("g++"), "v.h"], cwd=project.path, check=True)
    assert [project.test("-t", "cpu").job["cached"] for _ in "12"] == [False, False]


@pytest.mark.extended
def test_a_file_of_options_that_names_another(project, cuda_home):
    source = "__global__ void k() { static_assert(V == 1); }"
    project.write({"a.cu": source, "outer": "-optf inner", "inner": "-DV=1"})
    project.write({"gpuci.yml": {"nvcc_flags": "-optf outer"}})
    assert project.build("-a", "90").job["status"] == "pass"
    project.write({"inner": "-DV=2"})
    assert project.build("-a", "90").job["status"] == "build_error"
