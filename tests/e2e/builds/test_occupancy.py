"""gpuci's occupancy figures agree with the vendors' own."""

import subprocess

import pytest

from gpuci.devices.occupancy import amd_percent, nvidia_percent
from support.components import require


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


@pytest.mark.extended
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
