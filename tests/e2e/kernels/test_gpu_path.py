"""GPU targets, with real nvcc, and stand-ins for nvidia-smi and the CUDA runtime."""

import pytest

from support.gpu_host import GpuHost
from support.project import LINGERING, PASSING, wait_until
from support.standin import H100, fake_smi

TIMED = """
    __global__ void k() {}
    int main() {
      GPUCI_WARMUP_START() k<<<1, 1>>>(); GPUCI_WARMUP_END()
      GPUCI_BENCHMARK_START(%s) %s GPUCI_BENCHMARK_END()
      gpuci_print_results();
    }
"""
PLAIN_TIMED = TIMED % ("", "k<<<1, 1>>>();")


def test_a_sample_is_flushed_gated_and_timed(project, gpu):
    project.write({"saxpy.cu": PLAIN_TIMED})
    outcome = project.test("-n", 4, "-w", 2)
    assert "using this machine's GPU" in outcome.stderr
    assert outcome.job["id"] == "test:saxpy.cu@local"
    assert outcome.job["arch"] == "sm_90"
    (benchmark,) = outcome.job["benchmarks"]
    assert benchmark == {
        "name": "saxpy",
        **dict.fromkeys(("median_ms", "min_ms", "max_ms"), 0.25),
        "noise_percent": 0,
        "method": "gated",
        "cold_l2": True,
        "overhead_ms": 0,
        "samples_ms": [0.25] * 4,
        "clocks_mhz": [1500] * 4,
        "warnings": [],
    }
    launch = "launch _Z1kv 1x1"
    calls = gpu.calls()
    assert calls[:3] == [launch, launch, "keep busy"]
    assert calls[-20:] == ["memset 4096", "closed gate", "event", launch, "event"] * 4
    assert calls.count(launch) == 6
    assert outcome.stdout.splitlines()[1].split()[:8] == [
        "saxpy.cu",
        "local",
        "H100",
        "80GB",
        "HBM3",
        "pass",
        "250.0",
        "us",
    ]
    target = outcome.result["targets"][0]
    assert (target["gpu"], target["driver"]) == ("NVIDIA H100 80GB HBM3", "580.95.05")
    assert target["compiler"].startswith("nvcc 13.")


def test_timings_say_what_is_doubtful(project, gpu):
    source = """
        __global__ void k() {}
        int main() {
          cudaStream_t side;
          cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
          GPUCI_BENCHMARK_START("a \\"b\\"", gpuci::bytes(1e9), gpuci::flops(5e9))
            k<<<1, 1>>>();
          GPUCI_BENCHMARK_END()
          GPUCI_BENCHMARK_START("syncs")
            k<<<1, 1>>>();
            cudaDeviceSynchronize();
          GPUCI_BENCHMARK_END()
          GPUCI_BENCHMARK_START("escapes") k<<<1, 1, 0, side>>>(); GPUCI_BENCHMARK_END()
          GPUCI_BENCHMARK_START(side, "named") k<<<1, 1, 0, side>>>(); GPUCI_BENCHMARK_END()
          setenv("STANDIN_KERNEL_MS", "0", 1);
          GPUCI_BENCHMARK_START("unseen") k<<<1, 1>>>(); GPUCI_BENCHMARK_END()
          unsetenv("STANDIN_KERNEL_MS");
          GPUCI_BENCHMARK_START("leaves") break; GPUCI_BENCHMARK_END()
          for (float ms : {3.0f, 1.0f, NAN, 2.0f}) gpuci_record_time(ms);
          setenv("STANDIN_FREE_BYTES", "1", 1);
          setenv("STANDIN_CLOCK_MHZ", "900", 1);
          GPUCI_BENCHMARK_START("syncs") k<<<1, 1>>>(); GPUCI_BENCHMARK_END()
        }
    """
    project.write({"many.cu": source})
    outcome = project.test()
    found = {each["name"]: each for each in outcome.job["benchmarks"]}
    assert list(found) == ['a "b"', "syncs", "escapes", "named", "unseen", "many", "syncs #2"]
    assert (found["named"]["median_ms"], found["named"]["warnings"]) == (0.25, [])
    assert (found['a "b"']["gb_per_s"], found['a "b"']["flop_per_s"]) == (4000, 2e13)
    assert (found["syncs"]["method"], len(found["syncs"]["samples_ms"])) == ("ungated", 10)
    assert (found["many"]["method"], found["many"]["median_ms"]) == ("self_timed", 2)
    assert found["syncs #2"]["cold_l2"] is False
    for doubt in (
        "syncs: 10 of 10 samples were timed ungated",
        "escapes: the GPU stayed busy",
        "unseen: this is hardly longer than an empty pass",
        "leaves has no timing",
        "900 MHz of a rated 1500",
        "20.00 T",
    ):
        assert doubt in outcome.stdout


@pytest.mark.extended
def test_a_clock_that_sags_below_its_lock_is_warned_of(project, gpu):
    project.write({"k.cu": PLAIN_TIMED})
    gpu.configure(targets={"name": "here", "provider": "local", "tuning": {"clocks_mhz": 1830}})
    assert "fell to 1500 MHz, though `clocks_mhz` is 1830" in project.test().stdout


def test_runs_auto_stops_after_half_a_second_of_steady_samples(project, gpu):
    project.write({"k.cu": PLAIN_TIMED})
    project.env["STANDIN_KERNEL_MS"] = "4"
    assert len(project.test("--runs", "auto").job["benchmarks"][0]["samples_ms"]) == 125


def test_errors_that_the_program_ignores(project, gpu):
    refused = "k<<<1, 2048>>>();"
    project.write(
        {
            "refused.cu": TIMED % ("", refused),
            "cleared.cu": (
                f"__global__ void k() {{}}\nint main() {{ {refused} cudaGetLastError(); }}"
            ),
            "reset.cu": (
                f"__global__ void k() {{}}\nint main() {{ {refused} cudaDeviceReset(); exit(0); }}"
            ),
            "thread.cu": "#include <thread>\n__global__ void k() {}\n"
            f"int main() {{ std::thread([] {{ {refused} }}).join(); }}",
            "broken.cu": "int main() {\n  int d[2];\n  d[i] = 1;\n}",
            "$(touch x).cu": PASSING,
        }
    )
    jobs = project.test().jobs
    for name in ("refused.cu", "cleared.cu", "reset.cu", "thread.cu"):
        assert (jobs[name]["status"], jobs[name]["benchmarks"]) == ("fail", [])
        assert "cudaError9" in jobs[name]["message"]
    assert jobs["broken.cu"]["message"].startswith("broken.cu(3): error:")
    assert "Rename the file" in jobs["$(touch x).cu"]["message"]
    assert not (project.path / "x").exists()


@pytest.mark.extended
def test_a_driver_older_than_the_toolkit_is_our_error_even_after_a_crash(project, gpu):
    project.write({"timed.cu": PLAIN_TIMED, "crashes.cu": "int main() { abort(); }"})
    project.env["STANDIN_ERROR"] = "35"
    outcome = project.test()
    assert outcome.statuses == {"timed.cu": "error", "crashes.cu": "error"}
    assert outcome.jobs["timed.cu"]["benchmarks"] == []
    assert "The toolkit is CUDA 13.4, and driver 580.95.05 supports up to 12.4" in outcome.stdout


@pytest.mark.extended
def test_a_gpu_that_no_process_can_use_is_our_error_whatever_the_code(project, gpu):
    gpu.configure(kernels={"files": "a.cu", "allow_gpu_errors": True})
    project.write({"a.cu": PASSING})
    project.env["STANDIN_ERROR"] = "999"
    assert project.test().job["status"] == "error"


@pytest.mark.extended
def test_timing_survives_strict_warnings_a_tolerated_error_and_too_many_samples(project, gpu):
    source = """
        __global__ void k() {}
        int main() {
          k<<<1, 2048>>>();
          GPUCI_BENCHMARK_START("after") k<<<1, 1>>>(); GPUCI_BENCHMARK_END()
          for (int i = 0; i < 500000; ++i) gpuci_record_time(1.25f);
        }
    """
    strict = "-Xcompiler -Werror,-Wconversion,-Wfloat-equal,-Wdouble-promotion"
    gpu.configure(kernels={"files": "a.cu", "allow_gpu_errors": True, "flags": strict})
    project.write({"a.cu": source, "gpuci.h": "#error an older copy"})
    job = project.test().job
    assert job["status"] == "pass", job
    assert [len(each["samples_ms"]) for each in job["benchmarks"]] == [10, 99_990]
    assert "more samples than gpuci keeps" in job["notes"][0]


@pytest.mark.extended
def test_the_real_runtime_with_no_gpu_never_passes(project, gpu):
    fake_smi(project, H100.replace("11111111", "00000000"))  # a UUID that no real GPU has
    project.write(
        {
            "gpuci.yml": {},
            "timed.cu": PLAIN_TIMED,
            "bare.cu": "__global__ void k(float* d, int n) {}",
            "crashes.cu": "int main() { abort(); }",
        }
    )
    outcome = project.test()
    assert outcome.statuses == dict.fromkeys(("timed.cu", "bare.cu", "crashes.cu"), "error"), (
        outcome.stdout
    )
    assert "the GPU cannot be used" in outcome.jobs["timed.cu"]["message"]
    assert outcome.jobs["timed.cu"]["benchmarks"] == []


def test_bare_kernels_through_nvcc(project, gpu):
    source = """
        #include <cuda_fp16.h>
        // int main() {}
        namespace ns {
        __global__ void __launch_bounds__(256) first(float* __restrict__ d, const int n) {}
        }
        __global__ void reused(const half* x, const __grid_constant__ float a) {}
        __global__ void reused(double* x) {}
        template <int N> __global__ void sized(float* d) {}
        __global__ void wide(float* a, float* b) { a[threadIdx.y] = 1; }
    """
    launch = {
        "kernel": "sized<8>",
        "grid": 2,
        "block": 8,
        "args": {"d": {"size": 16}},
        "bytes": 1e6,
    }
    gpu.configure(kernels={"files": "k.cu", "launches": launch}, warmup_runs=1, benchmark_runs=2)
    project.write({"k.cu": source})
    job = project.test().job
    assert [(each["name"], each["status"]) for each in job["launches"]] == [
        ("ns::first", "pass"),
        ("reused", "pass"),
        ("reused", "pass"),
        ("sized<8>", "pass"),
        ("wide", "skipped"),
    ]
    assert [each["name"] for each in job["benchmarks"]] == [
        "ns::first",
        "reused",
        "reused #2",
        "sized<8>",
    ]
    assert job["benchmarks"][3]["gb_per_s"] == 4
    first = "launch _ZN2ns5firstEPfi 4096x256"
    assert gpu.calls().count(first) == 4
    # Inputs are put back after the stop event, so that it is not timed.
    assert ["closed gate", "event", first, "event", "upload"] in [
        gpu.calls()[n : n + 5] for n in range(99)
    ]


@pytest.mark.extended
def test_two_runs_never_share_a_gpu(project, gpu):
    project.write({"holds.cu": LINGERING, "waits.cu": PASSING})
    holder = project.start("test", "holds.cu")
    project.lingering_pids()

    gpu.configure(targets={"name": "here", "provider": "local", "gpu_wait": 0.2})
    assert "for the GPU: another gpuci run holds it" in project.test("waits.cu").job["message"]

    gpu.configure()
    waiter = project.start_test("waits.cu")
    assert any("waiting for the GPU" in line for line in iter(waiter.stderr.readline, ""))
    assert waiter.poll() is None
    holder.kill()
    assert project.finish(waiter).job["status"] == "pass"
    wait_until(lambda: not project.leftovers())


@pytest.mark.extended
def test_a_kernel_moves_off_a_gpu_that_dies_and_avoids_a_full_one(project, gpu):
    GpuHost(project, 3).set(1, {"memory.used": 79000})
    source = """
        #include <unistd.h>
        int main() { if (chdir(getenv("GPUS")) == 0 && unlink("gpu-0") == 0) abort();
                     puts(getenv("CUDA_VISIBLE_DEVICES")); }
    """
    project.write({"k.cu": source})
    job = project.test("--junit", "all.xml").job
    assert (job["status"], job["output"]) == ("pass", "GPU-2")
    assert "GPU 0 (GPU-0) was lost" in job["notes"][0]
    assert '<testcase classname="local" name="k.cu"' in (project.path / "all.xml").read_text()


def test_each_job_gets_one_of_the_allowed_gpus(project, gpu):
    rows = [
        f"{n}, GPU-{n}{n}, NVIDIA {name}, 580.1, 8.{n % 2 * 6}"
        for n, name in enumerate(["A100", "A10", "A100", "A10"])
    ]
    fake_smi(project, *rows)
    project.env["CUDA_VISIBLE_DEVICES"] = "2,GPU-3"
    gpu.configure(targets={"name": "here", "provider": "LOCAL", "gpu": "a10"})
    project.write({"k.cu": 'int main() { puts(getenv("CUDA_VISIBLE_DEVICES")); }'})
    job = project.test().job
    assert (job["output"], job["arch"]) == ("GPU-33", "sm_86")


@pytest.mark.parametrize(
    ("smi", "settings", "env", "message"),
    [
        (H100, {"gpu": "A100"}, {}, "`gpu: A100`, but this machine has NVIDIA H100 80GB HBM3"),
        (None, {}, {}, "there is no GPU driver"),
        ("Failed to initialize NVML: Driver/library version mismatch", {}, {}, "version mismatch"),
        (H100, {}, {"CUDA_VISIBLE_DEVICES": ""}, "hides every GPU"),
        (H100.replace("9.0", "[N/A]"), {}, {}, "Set `arch`"),
        (
            "0, GPU-1, Tesla V100, 535.1, 7.0",
            {},
            {},
            "for sm_70. That needs CUDA 12.9 or older",
        ),
        (H100, {"nvcc": "/absent/nvcc"}, {}, "is not a program"),
    ],
)
def test_a_gpu_target_never_falls_back(project, gpu, smi, settings, env, message):
    fake_smi(project, smi) if smi else (project.bin / "nvidia-smi").unlink()
    gpu.configure(targets={"name": "here", "provider": "local", **settings})
    project.env |= env
    project.write({"a.cu": PLAIN_TIMED, "b.cu": PASSING})
    outcome = project.test()
    assert (outcome.code, outcome.statuses) == (1, {"a.cu": "error", "b.cu": "error"})
    assert outcome.stdout.count(message) == 1


def test_check_runs_a_kernel(project, gpu):
    """This nvidia-smi shows a GPU that is not there, and only running something reveals it."""
    fake_smi(project, H100.replace("11111111", "00000000"))
    outcome = project.run("check")
    assert outcome.code == 1
    assert "ok    GPU       1 x NVIDIA H100 80GB HBM3, sm_90" in outcome.stdout
    assert "ok    driver    580.95.05" in outcome.stdout
    assert "FAIL  kernel    the GPU cannot be used" in outcome.stdout
