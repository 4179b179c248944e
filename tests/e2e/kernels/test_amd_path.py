"""AMD targets, with real clang, and stand-ins for rocminfo and the HIP runtime."""

import pytest

from support.project import PASSING
from support.standin import H100, as_hip_runtime, fake_rocminfo, fake_smi

MI300X = [("gfx942", f"GPU-{n}{n}", "AMD Instinct MI300X") for n in range(4)]
TIMED = """
    __global__ void k() {}
    int main() {
      gpuci_print_device_info();
      GPUCI_WARMUP_START() k<<<1, %d>>>(); GPUCI_WARMUP_END()
      GPUCI_BENCHMARK_START() k<<<1, %d>>>(); GPUCI_BENCHMARK_END()
      gpuci_print_results();
    }
"""


@pytest.fixture
def amd(project, compilers, standin_runtime):
    fake_rocminfo(project, *MI300X)
    config = {"hipcc_flags": ["-O3", str(as_hip_runtime(standin_runtime))]}

    def configure(**target):
        here = {"name": "here", "provider": "local", **target}
        project.write({"gpuci.yml": config | {"targets": here}})

    configure(gpu="mi300x")
    return configure


@pytest.mark.extended
def test_hip_files_get_the_same_harness(project, amd):
    project.write(
        {
            "timed.hip": TIMED % (1, 1),
            "refused.hip": TIMED % (2048, 2048),
            "bare.hip": "#include <hip/hip_fp16.h>\n__global__ void k(half* x, float a, int n) {}",
            "hipified.cu": f"#include <hip/hip_runtime.h>\n{PASSING}",
            "cuda.cu": f"#ifdef __HIPCC__\n#include <hip/hip_runtime.h>\n#endif\n{PASSING}",
        }
    )
    outcome = project.test("--sanitize")
    assert outcome.stdout.count("compute-sanitizer needs an NVIDIA GPU") == 1
    assert outcome.statuses == {
        **dict.fromkeys(("timed.hip", "bare.hip", "hipified.cu"), "pass"),
        "refused.hip": "fail",
        "cuda.cu": "skipped",
    }, outcome.stdout
    assert "it is for NVIDIA GPUs, and this target is AMD's gfx942" in outcome.stdout
    for name in ("timed.hip", "bare.hip"):
        (benchmark,) = outcome.jobs[name]["benchmarks"]
        assert (benchmark["method"], benchmark["samples_ms"]) == ("gated", [0.25] * 10)
    assert [each["kernel"] for each in outcome.jobs["timed.hip"]["resources"]] == ["k"]
    target = outcome.result["targets"][0]
    assert (target["gpu_count"], target["driver"], target["arch"]) == (4, "6.10.5", "gfx942")


def test_masks_count_within_the_inherited_one(project, amd):
    shown = "".join(f'puts(getenv("{n}_VISIBLE_DEVICES"));' for n in ("ROCR", "HIP", "CUDA"))
    project.write({"a.hip": f"int main() {{ {shown} }}"})
    project.env |= {"ROCR_VISIBLE_DEVICES": "0,3,4,7", "CUDA_VISIBLE_DEVICES": "2"}
    assert project.test().job["output"].split() == ["0,3,4,7", "2", "2"]
    project.env["HIP_VISIBLE_DEVICES"] = ""
    assert 'HIP_VISIBLE_DEVICES="" hides every GPU' in project.test().job["message"]


@pytest.mark.extended
def test_an_ignored_error_fails_though_the_runtime_forgets_it(project, amd):
    source = "int main() { void* p; (void)hipMalloc(&p, %s); (void)hipFree(p); }"
    project.write({"fits.hip": source % "8", "huge.hip": source % "~0ul"})
    project.env["STANDIN_FORGETS"] = "1"
    assert project.test().statuses == {"fits.hip": "pass", "huge.hip": "fail"}


@pytest.mark.extended
def test_a_machine_with_both_vendors(project, amd):
    fake_smi(project, H100)
    project.write({"a.hip": PASSING})
    assert project.test().job["status"] == "pass"
    amd()
    assert "it is for AMD GPUs, and this target is NVIDIA's sm_90" in project.test().job["message"]
    amd(gpu="MI250")
    assert "has NVIDIA H100 80GB HBM3 and AMD Instinct MI300X" in project.test().job["message"]


@pytest.mark.extended
def test_the_real_runtime_with_no_gpu_never_passes(project, amd):
    outcome = project.run("check")
    assert outcome.code == 1
    assert "ok    GPU       4 x AMD Instinct MI300X, gfx942" in outcome.stdout
    assert "ok    compiler  hipcc (clang 22" in outcome.stdout
    assert "FAIL  kernel    the GPU cannot be used: hipError" in outcome.stdout


def test_a_driver_that_is_not_loaded(project, amd):
    project.script("rocminfo", "echo ROCk module is NOT loaded, possibly no GPU devices; exit 1")
    assert "rocminfo finds no working GPU" in project.run("check").stdout
