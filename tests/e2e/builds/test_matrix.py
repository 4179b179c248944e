"""gpuci build, with real nvcc and real clang for AMD."""

import pytest

from support.project import ProjectFolder

HOPPER = """__global__ void rank(unsigned* out) {
  asm volatile("mov.u32 %0, %%cluster_ctarank;" : "=r"(*out));
}
"""
MFMA = """#include <hip/hip_runtime.h>
typedef _Float16 halves __attribute__((ext_vector_type(8)));
typedef float floats __attribute__((ext_vector_type(4)));
__global__ void mma(const halves* a, floats* c) {
  *c = __builtin_amdgcn_mfma_f32_16x16x32_f16(a[0], a[1], *c, 0, 0, 0);
}
"""
HUNGRY = """
    namespace {
    template <int N> __global__ void __launch_bounds__(1024) hungry(float* p) {
      float v[N];
      #pragma unroll
      for (int i = 0; i < N; ++i) v[i] = ((volatile float*)p)[i + threadIdx.x];
      __syncthreads();
      #pragma unroll
      for (int i = 0; i < N; ++i) ((volatile float*)p)[i + threadIdx.x] = v[N - 1 - i];
    }
    }
    void use(float* p) { hungry<200><<<1, 1024>>>(p); }
    __global__ void reused(float* p) {
      __shared__ float s[3000];
      s[threadIdx.x] = *p;
      __syncthreads();
      *p = s[7];
    }
    __global__ void reused(int* p) { *p = 1; }
    extern "C" __global__ void plain() {}
"""
TEMPLATE = "template <int N> __global__ void tile(float* p) { static_assert(N < 99); *p = N; }"
LAUNCH = {"kernel": "tile<8>", "grid": 1, "block": [8, 4], "args": {"p": {"size": 1}}}
FILES = {
    "hopper.cu": HOPPER,
    "mfma.hip": MFMA,
    "hungry.cu": HUNGRY,
    "hungry.hip": HUNGRY,
    "typo.cu": "__global__ void k() {\n  oops;\n}",
    "host_only.cu": "#ifndef __CUDA_ARCH__\nint x = oops;\n#endif",
    "warns.cu": "__global__ void k() { int unused; }",
    "only_90a.cu": '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }',
    "only_old.cu": "",
    "launched.cu": TEMPLATE,
    "unlaunched.cu": TEMPLATE,
    "gpuci.yml": {
        "archs": [8.0, "H100", "mi350x", "gfx1250"],
        "nvcc_flags": "-O3 -arch=sm_120",
        "kernels": [
            ".",
            {"files": "hungry.*", "budget": {"spill_bytes": 0}, "archs": "sm_90+, gfx950"},
            {"files": "hungry.cu", "budget": {"shared_bytes": "11KiB"}, "block_size": 128},
            {"files": "only_90a.cu", "archs": "90a"},
            {"files": "only_old.cu", "archs": "sm_75"},
            {"files": "launched.cu", "launches": LAUNCH, "archs": 80},
            {"files": "unlaunched.cu", "archs": 80},
        ],
    },
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, nvcc, hipcc):
    project = ProjectFolder(tmp_path_factory.mktemp("matrix"))
    project.env |= {"CUDA_HOME": str(nvcc.parent.parent), "ROCM_PATH": str(hipcc.parent.parent)}
    project.write(FILES)
    return project.build()


def test_each_leg_has_its_own_verdict(outcome):
    assert outcome.code == 1
    assert {leg: job["status"] for leg, job in outcome.legs.items()} == {
        "hopper.cu sm_80": "build_error",
        "hopper.cu sm_90": "pass",
        "mfma.hip gfx950": "pass",
        "mfma.hip gfx1250": "build_error",
        "hungry.cu sm_90": "fail",
        "hungry.hip gfx950": "fail",
        **{f"{n}.cu sm_{a}": "build_error" for n in ("typo", "host_only") for a in (80, 90)},
        "warns.cu sm_80": "pass",
        "warns.cu sm_90": "pass",
        "only_90a.cu sm_90a": "pass",
        "only_old.cu None": "skipped",
        "launched.cu sm_80": "pass",
        "unlaunched.cu sm_80": "pass",
    }
    assert outcome.legs["hopper.cu sm_90"]["id"] == "build:hopper.cu@local:sm_90"


def test_the_grid_comes_first(outcome):
    grid = [line.split() for line in outcome.stdout.split("\n\n")[0].splitlines()]
    assert grid[0] == ["File", "sm_80", "sm_90", "sm_90a", "gfx950", "gfx1250"]
    assert ["hopper.cu", "build_error", "pass", "-", "-", "-"] in grid
    assert ["mfma.hip", "-", "-", "-", "pass", "build_error"] in grid


def test_a_shared_diagnostic_is_shown_once(outcome):
    assert outcome.stdout.count('typo.cu(2): error: identifier "oops" is undefined') == 1
    assert "build_error: typo.cu (sm_80, sm_90)" in outcome.stdout
    assert outcome.stdout.count("was declared but never referenced") == 1
    assert "warning: warns.cu (sm_80, sm_90)" in outcome.stdout
    assert "requires .target sm_90" in outcome.stdout
    assert "ptxas info" not in outcome.stdout
    assert "remark" not in outcome.stdout
    (error,) = outcome.legs["mfma.hip gfx1250"]["diagnostics"]
    assert (error["severity"], error["file"], error["line"]) == ("error", "mfma.hip", 5)


@pytest.mark.parametrize("leg", ["hungry.cu sm_90", "hungry.hip gfx950"])
def test_resources_under_demangled_names(outcome, leg):
    kernels = {each["kernel"]: each for each in outcome.legs[leg]["resources"]}
    name = "(anonymous namespace)::hungry<200>"
    assert list(kernels) == [name, "plain", "reused(float*)", "reused(int*)"]
    # A block of 1024 leaves each thread 64 registers on NVIDIA, and 128 on AMD.
    assert kernels[name]["registers"] <= (64 if "sm_" in leg else 128)
    assert kernels[name]["stack_bytes"] >= kernels[name]["spill_bytes"] > 200
    assert kernels["reused(float*)"]["shared_bytes"] == 12000
    assert (kernels["plain"]["spill_bytes"], kernels["plain"]["occupancy_percent"]) == (0, 100)
    spilled = kernels[name]["spill_bytes"]
    assert f"{name} uses {spilled} bytes of spills, and its budget is 0" in outcome.stdout


def test_budgets_add_up(outcome):
    message = outcome.legs["hungry.cu sm_90"]["message"]
    assert "reused(float*) uses 12000 bytes of shared memory, and its budget is 11264" in message


def test_where_the_block_size_comes_from(outcome):
    def sizes(leg):
        kernels = outcome.legs[leg]["resources"]
        return [(each.get("block_size"), each.get("occupancy_percent")) for each in kernels]

    assert [size for size, _ in sizes("hungry.cu sm_90")] == [1024, 128, 128, 128]
    assert sizes("launched.cu sm_80") == [(32, 50)]
    assert sizes("hopper.cu sm_90") == [(None, None)]


def test_a_template_that_nothing_instantiates_is_unchecked(outcome):
    assert outcome.legs["launched.cu sm_80"]["resources"][0]["kernel"] == "tile<8>"
    assert outcome.legs["unlaunched.cu sm_80"]["checked"] is False
    assert "1 skipped, 1 unchecked" in outcome.stdout


def test_an_architecture_that_the_compiler_lacks(project, compilers):
    project.write({"a.cu": "__global__ void k() {}", "a.hip": "__global__ void k() {}"})
    legs = project.build("--arch", "v100,sm_100f", "-a", "gfx1399 gfx1151").legs
    assert [job["status"] for job in legs.values()] == ["error", "pass", "error", "error"]
    assert legs["a.cu sm_70"]["message"].endswith("for sm_70. That needs CUDA 12.9 or older")
    assert "cannot build for gfx1399" in legs["a.hip gfx1399"]["message"]
    assert "no device library for gfx1151" in legs["a.hip gfx1151"]["message"]


@pytest.mark.extended
def test_code_that_is_finished_at_link_time_is_checked_all_the_same(project, compilers):
    config = {"nvcc_flags": "-dlto", "hipcc_flags": "-fgpu-rdc"}
    project.write({"hopper.cu": HOPPER, "mfma.hip": MFMA, "gpuci.yml": config})
    legs = project.build("-a", "80,90,gfx950,gfx1250").legs
    assert [job["status"] for job in legs.values()] == ["build_error", *["pass"] * 2, "build_error"]


@pytest.mark.extended
def test_a_missing_compiler_stops_only_its_own_legs(project, compilers):
    here = {"name": "here", "provider": "local", "hipcc": "/absent/hipcc"}
    project.write({"a.cu": "", "a.hip": "", "gpuci.yml": {"targets": here}})
    outcome = project.build("-a", "90,gfx942,gfx90a")
    assert [job["status"] for job in outcome.legs.values()] == ["pass", "error", "error"]
    assert outcome.stdout.count("`hipcc: /absent/hipcc` is not a program") == 1


@pytest.mark.extended
def test_it_builds_on_a_remote_target_with_no_gpu(project, compilers, sshd):
    target = sshd.target(device="gpu", gpu="H100")
    project.write({"hopper.cu": HOPPER, "mfma.hip": MFMA, "gpuci.yml": {"targets": [target]}})
    outcome = project.build("-t", "remote", "-a", "90,gfx950")
    assert [(job["target"], job["status"]) for job in outcome.legs.values()] == [
        ("remote", "pass")
    ] * 2
    assert project.leftovers() == []
