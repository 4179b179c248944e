"""Holds the cpu target's headers against a real toolkit, as far as that runs with no GPU."""

import re
import subprocess
from pathlib import Path

import pytest

from gpuci.shipped import PACKAGE
from gpuci.toolchains.cpu.unsupported import explain, feature_of, typos_of

INCLUDE = PACKAGE / "native/cpu/include"
VECTORS = "char uchar short ushort int uint long ulong longlong ulonglong float double"


def both_outputs(project, nvcc, source):
    project.write({"same.cu": source})
    subprocess.run([nvcc, "-w", "same.cu", "-o", "real"], cwd=project.path, check=True)
    real = subprocess.run([project.path / "real"], capture_output=True, text=True, check=True)
    job = project.test().job
    assert job["status"] == "pass", job
    with open(job["log"]) as log:
        return real.stdout.splitlines(), [line.rstrip() for line in log if line[0] != "$"]


@pytest.mark.extended
def test_constants_layouts_and_rounding_are_the_same(project, nvcc):
    headers = ("types", "graphs", "pools")
    types = "".join((INCLUDE / f"gpuci_cpu/{name}.h").read_text() for name in headers)
    enumerations = " ".join(re.findall(r"enum \w+ \{(.*?)\}", types, re.DOTALL))
    listed = re.findall(r"X\((cuda\w+)", types)
    names = (
        listed + re.findall(r"\bcuda\w+", enumerations) + re.findall(r"#define (cuda\w+)", types)
    )
    lines = [f'printf("{name} %ld\\n", (long){name});' for name in names]
    lines += [
        f'printf("{name}{n} %zu %zu\\n", sizeof({name}{n}), alignof({name}{n}));'
        for name in VECTORS.split()
        for n in range(1, 5)
    ]
    for kind in ("half", "bfloat16"):
        conversions = [
            f"__{kind}_as_ushort(__float2{kind}_{mode}(x))" for mode in ("rn", "rz", "ru", "rd")
        ]
        conversions += [
            f"int(__{kind}2float(__ushort_as_{kind}(i & 0x7bff)) * 0x1p-100 / 0x1p-110 > x)"
        ]
        conversions += [
            f"__{kind}2int_rz(__ushort_as_{kind}(i))",
            f"__{kind}_as_ushort(__int2{kind}_rn(i))",
        ]
        conversions += [
            f"__{kind}_as_ushort(__hmul(__ushort_as_{kind}(i & 0xbfff), __float2{kind}(0.3f)))"
        ]
        lines += [
            f'printf("%lx\\n", digest([](unsigned i, float x) {{ return {each}; }}));'
            for each in conversions
        ]
    source = """
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        #include <stdio.h>
        #include <string.h>
        // Every 16-bit pattern, and floats on, beside and halfway between the 16-bit values.
        template <class F> unsigned long digest(F convert) {
          unsigned long hash = 0;
          for (unsigned i = 0; i < 65536; ++i) {
            for (unsigned low : {0u, 1u, 0x1000u, 0x3000u, 0x7fffu, 0x8000u, 0x8001u}) {
              const unsigned bits = i << 16 | low;
              float x;
              memcpy(&x, &bits, 4);
              hash = hash * 31 + convert(i, x);
            }
          }
          return hash;
        }
    """
    real, ours = both_outputs(project, nvcc, source + "int main() {\n" + "\n".join(lines) + "}")
    assert len(real) == len(lines)
    assert ours == real


@pytest.mark.extended
def test_the_programs_are_real_cuda(tmp_path, nvcc):
    """Those that use the most of the API. Stopping at PTX takes half the time."""
    names = ("arithmetic.cu", "graphs.cu", "groups.cu", "runtime.cu", "tensor_cores.cu")
    command = [nvcc, "-w", "-arch=sm_80", "-rdc=true", "-ptx", "-odir", tmp_path, *names]
    subprocess.run(command, cwd=Path(__file__).with_name("programs"), check=True)


def test_every_function_of_the_toolkit_is_there_or_known_to_be_missing(nvcc):
    """Or else a program that calls it would be blamed with a build error."""
    real = nvcc.parent.parent / "include"
    declared = {
        "cuda_runtime_api.h": r"CUDARTAPI (cuda\w+)\(",
        "crt/device_functions.h": r"^ *(?:extern )?__\w+__ .*?(__\w+)\(",
        "crt/math_functions.h": r"^extern .*__device_builtin__ .*?\b(?!_)(\w+)\(",
        "device_atomic_functions.h": r"^__DEVICE\w+ .*?(atomic\w+)\(",
        "sm_30_intrinsics.h": r"^__SM_30\w+ .*?(__[a-z]\w+)\(",
        "cuda_fp16.h": r"^__CUDA_\w+ [\w ]+ (\w+)\(",
        "cuda_bf16.h": r"^__CUDA_\w+ [\w ]+ (\w+)\(",
    }
    command = ["g++", "-E", "-D__CUDACC__", "-x", "c++", INCLUDE / "cuda_bf16.h"]
    ours = set(re.findall(r"\w+", subprocess.check_output(command, text=True)))
    for header, pattern in declared.items():
        names = set(re.findall(pattern, (real / header).read_text(), re.MULTILINE))
        assert len(names) > 5, header
        assert [name for name in sorted(names - ours) if not feature_of(name)] == [], header


def test_nothing_that_the_toolkit_has_is_taken_for_a_typo(nvcc):
    headers = ("cuda_runtime_api.h", "cuda_runtime.h", "driver_types.h")
    real = "".join((nvcc.parent.parent / "include" / name).read_text() for name in headers)
    real = re.sub(r"(?s)/\*.*?\*/", "", real)
    ours = "".join(path.read_text() for path in INCLUDE.glob("gpuci_cpu/**/*.h"))
    known = set(re.findall(r"\bcuda[A-Z]\w+", ours))
    missing = set(re.findall(r"\bcuda[A-Z]\w+", real)) - known
    assert "cudaGraphLanuch" in typos_of("cudaGraphLaunch")
    assert [name for name in known if typos_of(name) & missing] == []
    properties = re.search(r"(?s)struct \w+ cudaDeviceProp\s*\{(.*?)\}", real)[1]
    for field in set(re.findall(r"(\w+)(?:\[\d+\])?;", properties)) - {"reserved"}:
        error = f"k.cu:1:1: error: 'struct cudaDeviceProp' has no member named '{field}'"
        assert re.search(rf"\b{field}\b", ours) or explain(error, "/gpuci"), field
