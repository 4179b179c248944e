"""Turning the checks off or up, suppressing a finding, and findings in every kind of file."""

import pytest

from gpuci import limits
from gpuci.config.load import parse_project
from gpuci.errors import GpuciError
from gpuci.jobs.checks import CheckFlags, checks_for

# Lines 2 and 3 read past the end, and line 4 reads what was never written.
STRAYS = """\
    __global__ void stray(const float* x, float* y) {
      y[0] = x[4];%s
      y[1] = x[5];
      y[2] = x[0];
    }
    int main() { float *x, *y; cudaMalloc(&x, 16); cudaMalloc(&y, 12); stray<<<1, 1>>>(x, y); }
"""
SCALE = """\
    __global__ void scale(const float* x, float* y, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i <= n) y[i] = 2 * x[i];
    }
    __global__ void pairs(const float* x, float* y) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      y[i] = x[i + 1];
    }
"""
HARMLESS = {"kind": "out_of_bounds", "reason": "it is padded"}
BUFFERS = {"x": {"size": 100}, "y": {"size": 100, "mode": "out"}, "n": 100}
FILES = {
    "kernel.cuh": STRAYS % "",
    **dict.fromkeys(("off.cu", "strict.cu", "warns.cu", "by_line.cu"), '#include "kernel.cuh"\n'),
    "comment.cu": STRAYS % "  // gpuci: allow out_of_bounds: only a prefetch",
    "bare.cu": SCALE,
    "in_a_string.cu": STRAYS % ' printf("// gpuci: allow out_of_bounds: no comment");',
    "groups.cu": """\
        #include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __global__ void by_block(float* x) { cg::this_thread_block().sync(); x[threadIdx.x] = 1; }
        __global__ void by_grid(float* x, int n) { cg::this_grid().sync(); }
    """,
    "one_kernel.cu": """\
        __device__ __attribute__((noinline)) float load(const float* x) { return x[4]; }
        __global__ void stray(float* x) { *x = load(x); }
        __global__ void other(float* x) { *x = load(x); }
        __global__ void halo(float* x, int zero) {
          __shared__ float tile[2][2];
          float* row = &tile[1][zero - 1];
          *x = row[1] = 1;
        }
        int main() {
          float* x;
          cudaMallocManaged(&x, 16);
          stray<<<1, 1>>>(x), other<<<1, 1>>>(x), halo<<<1, 1>>>(x, 0);
        }
    """,
    "many.cu": "__global__ void k(volatile int* x) {\n"
    + "".join(f"x[{i}];\n" for i in range(limits.FINDINGS + 1))
    + "x[-1] = 0; }\nint main() { int* x; cudaMalloc(&x, 4000); k<<<1, 1>>>(x); }",
    "threads.cu": """\
        #include <sys/resource.h>
        #include <thread>
        __global__ void k() { __shared__ int tile[4096]; tile[threadIdx.x * 64] = 1; __syncwarp(); }
        int main() {
          for (int i = 0; i < 1000; ++i) std::thread([] { k<<<1, 64>>>(); }).join();
          rusage usage;
          getrusage(RUSAGE_SELF, &usage);
          return usage.ru_maxrss > 100 << 10;
        }
    """,
    "split.cu": "void show(float*);\nint main() { float* x; cudaMalloc(&x, 4); show(x); }",
    "lib/show it.cpp": '#include <stdio.h>\nvoid show(float* x) { printf("%g", *x); }',
    "wide.hip": """\
        __global__ void swap(int* y) {
          __shared__ int tile[128];
          tile[threadIdx.x] = 1;
          __syncwarp();
          y[threadIdx.x] = tile[threadIdx.x ^ 32];
          y[threadIdx.x] += tile[threadIdx.x ^ 64];
        }
        int main() { int* y; hipMalloc(&y, 512); swap<<<1, 128>>>(y); }
    """,
    "gpuci.yml": {
        "kernels": [
            "*.{cu,hip}",
            {"files": "off.cu", "checks": False},
            {"files": "strict.cu", "checks": "strict", "suppress": HARMLESS},
            {"files": "warns.cu", "suppress": {**HARMLESS, "kernel": "str*", "file": "*.cuh"}},
            {
                "files": "by_line.cu",
                "suppress": [{**HARMLESS, "line": 2}, {**HARMLESS, "kernel": "other"}],
            },
            {"files": "one_kernel.cu", "suppress": {**HARMLESS, "kernel": "stray"}},
            {"files": "split.cu", "sources": "lib/show it.cpp"},
            {
                "files": "bare.cu",
                "launches": {"kernel": "scale", "grid": 1, "block": 128, "args": BUFFERS},
            },
        ]
    },
}


@pytest.fixture(scope="module")
def outcome(batch):
    return batch(FILES)


def told(job):
    """What becomes of the finding at each line."""
    return {
        each["line"]: each.get("suppressed", each["severity"]) for each in job.get("findings", ())
    }


@pytest.mark.parametrize(
    ("name", "status", "findings"),
    [
        ("off.cu", "pass", {}),
        ("warns.cu", "pass", {2: "it is padded", 3: "it is padded", 4: "warning"}),
        ("strict.cu", "fail", {2: "it is padded", 3: "it is padded", 4: "error"}),
        ("by_line.cu", "fail", {2: "it is padded", 3: "error", 4: "warning"}),
        ("one_kernel.cu", "fail", {1: "error", 6: "warning"}),
        ("threads.cu", "pass", {}),
        ("in_a_string.cu", "fail", {2: "error", 3: "error", 4: "warning"}),
        ("groups.cu", "skipped", {}),
        ("comment.cu", "fail", {2: "only a prefetch", 3: "error", 4: "warning"}),
    ],
)
def test_what_fails(outcome, name, status, findings):
    job = outcome.jobs[name]
    assert (job["status"], told(job)) == (status, findings)


def test_warnings_never_crowd_an_error_out(outcome):
    findings = outcome.jobs["many.cu"]["findings"]
    assert (len(findings), findings[0]["kind"]) == (limits.FINDINGS, "out_of_bounds")


def test_a_bare_kernel_cannot_sync_its_grid(outcome):
    by_block, by_grid = outcome.jobs["groups.cu"]["launches"]
    assert by_block["status"] == "pass"
    assert "Give the file a main()" in by_grid["message"]


def test_a_header_is_named_with_its_source(outcome):
    job = outcome.jobs["by_line.cu"]
    assert job["message"].startswith("kernel.cuh:3: out_of_bounds: a read of 4 bytes at offset 20")
    assert job["findings"][0]["source"] == "y[1] = x[5];"


def test_host_code_in_another_file_is_checked(outcome):
    (finding,) = outcome.jobs["split.cu"]["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == (
        "wrong_address_space",
        "lib/show it.cpp",
        2,
    )


def test_a_bare_kernels_buffer_ends_at_its_size_and_a_guess_is_no_finding(outcome):
    job = outcome.jobs["bare.cu"]
    assert [each["status"] for each in job["launches"]] == ["fail", "skipped"]
    assert told(job) == {3: "error"}
    assert job["findings"][0]["thread"] == [100, 0, 0]


def test_a_wavefront_is_as_wide_as_amds(outcome):
    (race,) = outcome.jobs["wide.hip"]["findings"]
    assert (race["kind"], race["line"], race["other"]["line"]) == ("race", 3, 6)


@pytest.mark.extended
def test_lines_survive_the_cache_and_ssh(project, sshd):
    project.write(
        {
            "src/a.cu": '#include "../kernel.cuh"\n',
            "kernel.cuh": FILES["kernel.cuh"],
            "gpuci.yml": {"targets": [sshd.target(device="cpu")], "kernels": "src/a.cu"},
        }
    )
    first, second = project.test().job, project.test().job
    assert second["cached"]
    assert first["findings"] == second["findings"]
    assert first["findings"][0]["file"] == "kernel.cuh"
    assert first["findings"][0]["source"] == "y[0] = x[4];"


@pytest.mark.parametrize(
    ("top", "own", "flags", "level"),
    [
        ("", "", {}, "on"),
        ("checks: off", "", {}, "off"),
        ("checks: No", "", {"checks": True}, "on"),
        ("checks: strict", "checks: true", {}, "on"),
        ("checks: strict", "", {"checks": True}, "strict"),
        ("", "checks: strict", {"checks": False}, "off"),
        ("", "", {"strict": True}, "strict"),
        ("", "checks: false", {"strict": True}, "off"),
    ],
)
def test_the_command_line_wins_then_the_files_entry(top, own, flags, level, tmp_path):
    text = f"kernels:\n- files: a.cu\n  {own}\n{top}"
    config = parse_project(text.encode(), "gpuci.yml", tmp_path).config
    assert checks_for(config, config.kernels[0], CheckFlags(**flags)).level == level


@pytest.mark.parametrize(
    ("entry", "said"), [("{kind: race}", "reason"), ("{kind: races, reason: x}", "race")]
)
def test_a_suppression_needs_a_known_kind_and_a_reason(entry, said, tmp_path):
    with pytest.raises(GpuciError, match=f"gpuci.yml:1.*{said}"):
        parse_project(f"suppress: {entry}".encode(), "gpuci.yml", tmp_path)
