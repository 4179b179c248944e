import subprocess

import pytest

from gpuci import archs
from gpuci.config.models import Budget, BuildEntry, Config, KernelSettings
from gpuci.devices.occupancy import amd_percent, nvidia_percent
from gpuci.errors import GpuciError
from gpuci.jobs.job import Overrides, plan_builds, plan_tests
from gpuci.jobs.select_targets import CPU
from gpuci.kernels.budget import breaches
from gpuci.kernels.plan import bind
from gpuci.toolchains import amd_remarks
from gpuci.toolchains.ptxas import whole_program
from gpuci.toolchains.resources import Function, Listing, Printed, named
from support.components import require


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *((text, "sm_90") for text in ("90", "9.0", "SM90", "sm-90", "compute_90", "NVIDIA H100")),
        ("9.0a", "sm_90a"),
        ("12.1", "sm_121"),
        ("sm_120f", "sm_120f"),
        ("RTX 4090", "sm_89"),
        ("AMD Instinct MI300X", "gfx942"),
        ("GFX90A", "gfx90a"),
        ("gfx90a:xnack+", "gfx90a:xnack+"),
        ("gfx11-generic", "gfx11-generic"),
        ("80;90, RTX 5090,", "sm_80 sm_90 sm_120"),
        ("7.5 8.0 gfx942", "sm_75 sm_80 gfx942"),
    ],
)
def test_spellings(text, meant):
    assert archs.parse_list(text) == meant.split()


@pytest.mark.parametrize("text", ["sm_9", "gfx", "h1000", "sm_90; rm", "native", "gfx90a:x"])
def test_what_is_no_architecture(text):
    with pytest.raises(ValueError, match="is not an architecture"):
        archs.parse(text)


@pytest.mark.parametrize(
    ("matrix", "limit", "legs"),
    [
        ("80,90,90,gfx942", [], "sm_80 sm_90"),
        ("80,90,100", "90a", "sm_90a"),
        ("90,90a", "90", "sm_90 sm_90a"),
        ("75,86,120f", "sm_80+", "sm_86 sm_120f"),
        ("", "87,gfx942", "sm_87"),
        ("", "sm_89+", "sm_89 sm_90? sm_100? sm_120?"),
        ("", [], "sm_75? sm_80? sm_86? sm_89? sm_90? sm_100? sm_120?"),
        ("80", "90", "it is only for sm_90"),
        ("gfx942", [], "it is for NVIDIA GPUs, and no NVIDIA architecture is named"),
    ],
)
def test_legs(matrix, limit, legs):
    kernels = {"a.cu": KernelSettings(archs=limit)}
    jobs = plan_builds(Config(), kernels, [], [CPU], Overrides(archs=archs.parse_list(matrix)))
    assert " ".join(job.skip or job.arch + "?" * job.arch_is_optional for job in jobs) == legs


def test_a_project_needs_architectures():
    entry = BuildEntry(name="p", run="make", device_code="a.so")
    with pytest.raises(GpuciError, match="`p` has no architectures"):
        plan_builds(Config(), {}, [entry], [CPU], Overrides())


@pytest.mark.parametrize(
    ("limit", "device", "bound"),
    [
        ("90a", "sm_90", "sm_90a"),
        ("90+", "sm_80", "it is only for sm_90+"),
        ("90+", None, "sm_90"),
        ("75+", None, "sm_80"),
    ],
)
def test_a_test_keeps_to_its_files_architectures(limit, device, bound):
    (job,) = plan_tests(Config(), {"a.cu": KernelSettings(archs=limit)}, [CPU], Overrides())
    assert (bind(job, device).skip or bind(job, device).arch) == bound


def test_older_compilers_output():
    ptxas = (
        "ptxas info    : Compiling entry function '_Z1kPf' for 'sm_70'\n"
        "ptxas info    : Function properties for _Z1kPf\n"
        "    16 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads\n"
        "ptxas info    : Used 40 registers, 512 bytes smem, 360 bytes cmem[0]\n"
        "ptxas info    : Function properties for _Z6calledv\n"
        "    0 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads\n"
        "ptxas info    : Compiling entry function '_Z1kPf' for 'sm_80'\n"
        "ptxas info    : Used 99 registers\n"
    )
    calls = Listing({"_Z1kPf": Function(["_Z6calledv"], is_kernel=True), "_Z6calledv": Function()})
    (kernel,) = named(whole_program(Printed(ptxas, calls), "sm_70"))
    assert (kernel.kernel, kernel.registers, kernel.shared_bytes) == ("k", 40, 512)
    assert (kernel.spill_bytes, kernel.stack_bytes) == (12, 16)
    (unknown,) = breaches([kernel], Budget(occupancy="50%", registers=40))
    assert "cannot be worked out" in unknown

    figures = ["Function Name: _Z6calledv", "VGPRs: 3", "Function Name: _Z1kv", "SGPRs: 9"]
    figures += ["VGPRs: 70", "AGPRs: 4", "Occupancy [waves/SIMD]: 6", "LDS Size [bytes/block]: 0"]
    remarks = (
        f"a.hip:1:1: remark:  {each} [-Rpass-analysis=kernel-resource-usage]\n" for each in figures
    )
    (kernel,) = named(amd_remarks.whole_program(Printed("".join(remarks)), Listing(), "gfx90a"))
    assert (kernel.registers, kernel.scalar_registers, kernel.occupancy_percent) == (74, 9, 75)
    assert list(breaches([kernel], Budget(occupancy=80))) == [
        "k reaches 75% occupancy, and its budget is at least 80%"
    ]


def test_a_kernel_that_needs_nothing_fills_any_amd_gpu(hipcc, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    clang = [require("clang++-22"), "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-S"]
    for arch in (
        "gfx906",
        "gfx908",
        "gfx90a",
        "gfx950",
        "gfx1010",
        "gfx1030",
        "gfx1100",
        "gfx1250",
    ):
        command = [*clang, f"-mcpu={arch}", "k.cl", "-o", "-"]
        assembly = subprocess.check_output(command, cwd=tmp_path, text=True)
        assert amd_percent(arch, int(assembly.partition("; Occupancy:")[2].split()[0])) == 100, arch


OCCUPANCY = """
#include <cuda_occupancy.h>
#include <cuda/devices>
#include <stdio.h>
int main() {
  for (int number : {60, 70, 75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121}) {
    const auto traits = cuda::arch_traits_for(cuda::compute_capability{number});
    cudaOccDeviceProp device;
    device.computeMajor = number / 10, device.computeMinor = number % 10;
    device.maxThreadsPerBlock = 1024, device.warpSize = 32, device.numSms = 1;
    device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
    device.regsPerBlock = device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
    device.sharedMemPerBlock = device.sharedMemPerBlockOptin = 48 << 10;
    device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
    device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
    for (int threads : {1, 33, 96, 256, 640, 1024})
      for (int registers : {8, 33, 41, 64})
        for (int shared : {0, 100, 5000, 12800, 49152}) {
          cudaOccFuncAttributes kernel;
          kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers;
          kernel.sharedSizeBytes = shared;
          cudaOccDeviceState state;
          cudaOccResult result;
          cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0);
          const int filled = result.activeBlocksPerMultiprocessor * ((threads + 31) / 32 * 32);
          printf("%d %d %d %d %f\\n", number, threads, registers, shared,
                 100.0 * filled / device.maxThreadsPerMultiprocessor);
        }
  }
}
"""


def test_occupancy_agrees_with_the_toolkits_calculator(nvcc, tmp_path):
    (tmp_path / "o.cpp").write_text(OCCUPANCY)
    subprocess.run([nvcc, "o.cpp"], cwd=tmp_path, check=True)
    rows = [
        line.split()
        for line in subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()
    ]
    assert len(rows) == 1800
    for number, *shape, percent in rows:
        ours = nvidia_percent(f"sm_{number}", *map(int, shape))
        assert ours == pytest.approx(float(percent), abs=0.06), (number, shape)
