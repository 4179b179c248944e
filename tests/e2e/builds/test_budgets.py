"""A kernel's figures are the true ones or unknown, with real nvcc and real clang for AMD."""

import shutil

import pytest

from gpuci.compare.resources import broken_rules
from gpuci.results.model import BaseSide, JobResult, Resources
from support.project import ProjectFolder

START = """
    #include <alloca.h>
    #define CALLED __device__ __attribute__((noinline))
    #define FRAME(N) volatile float a[N]; for (int i = 0; i < N; i++) a[i] = x[i]
"""
CALLEES = """
    CALLED float big(float* x, int n) { FRAME(128); return a[n]; }
    CALLED float tile(float* x, int n) {
      __shared__ float s[1000];
      s[threadIdx.x] = *x;
      __syncthreads();
      return s[n];
    }
    CALLED float hungry(float* x, int n) {
      float v[270];
      #pragma unroll
      for (int i = 0; i < 270; ++i) v[i] = ((volatile float*)x)[i + threadIdx.x];
      #pragma unroll
      for (int i = 0; i < 270; ++i) ((volatile float*)x)[i + threadIdx.x] = v[269 - i];
      return n;
    }
"""
CALLERS = """
    __device__ float big(float*, int), tile(float*, int), hungry(float*, int);
    __global__ void stacks(float* x, int n) { *x = big(x, n); }
    __global__ void shares(float* x, int n) { *x = tile(x, n); }
    __global__ void spills(float* x, int n) { *x = hungry(x, n); }
    __global__ void plain(float* x) { *x = 1; }
"""
UNBOUNDED = """
    __device__ float pong(float* x, int n);
    CALLED float ping(float* x, int n) { FRAME(8); return n ? pong(x, n - 1) * a[n] : 1; }
    CALLED float pong(float* x, int n) { return ping(x, n) * ping(x + 1, n / 2); }
    __global__ void recurses(float* x, int n) { *x = ping(x, n); }
    CALLED float grow(float* x, int n) {
      volatile float* a = (float*)alloca(n);
      a[n / 8] = *x;
      return a[n / 9];
    }
    __global__ void allocates(float* x, int n) { *x = grow(x, n); }
    struct Node {
      Node* next;
      __device__ virtual float sum(float* x) { FRAME(8); return next ? next->sum(x) * a[3] : 1; }
    };
    __global__ void makes(Node** node) { *node = new Node; }
    __global__ void walks(Node* node, float* x) { *x = node->sum(x); }
"""
POINTER = """
    CALLED float large(float* x, int n) { FRAME(128); return a[n]; }
    CALLED float small(float* x, int n) { return x[n]; }
    __device__ float (*table[])(float*, int) = {large, small};
    __global__ void points(float* x, int n) { *x = table[n](x, n); }
    __global__ void prints(int n) { printf("%d", n); }
"""
MAIN = "int main() {}"
TEMPLATE = "template <int N> __global__ void k(float* x) { *x = N; }"
STATIC = "static __global__ void k(float* x) { FRAME(%d); *x = a[(int)*x]; } void* p%d = (void*)k;"
WAYS = {
    "whole.cu": "",
    "debug.cu": "-G",
    "rdc.cu": "-rdc=true",
    "lto.cu": "-dlto",
    "whole.hip": "",
    "rdc.hip": "-fgpu-rdc",
    "lto.hip": "-foffload-lto",
}
RELOCATABLE = ["rdc.cu", "lto.cu", "rdc.hip"]
BUDGET = {"stack_bytes": "4KiB"}


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory, nvcc):
    """The wheels, with libnvvm where nvlink needs it for -dlto."""
    folder, wheels = tmp_path_factory.mktemp("toolkit"), nvcc.parent.parent
    for part in ("bin", "nvvm"):
        (folder / part).mkdir()
    for path in [*wheels.glob("*/*"), *wheels.iterdir()]:
        link = folder / path.relative_to(wheels)
        if link.parent.is_dir() and not link.exists():
            shutil.copy(path, link) if path == nvcc else link.symlink_to(path)
    (folder / "nvvm/lib64").mkdir()
    (folder / "nvvm/lib64/libnvvm.so").symlink_to(next(wheels.glob("lib/libnvvm.so*")))
    return folder


@pytest.fixture(scope="module")
def outcome(tmp_path_factory, toolkit, hipcc):
    project = ProjectFolder(tmp_path_factory.mktemp("budgets"))
    project.env |= {"CUDA_HOME": str(toolkit), "ROCM_PATH": str(hipcc.parent.parent)}
    files = {"template.cu": TEMPLATE, "pointer.cu": START + POINTER}
    files |= {"twice.cu": START + STATIC % (2000, 1), "again.cu": START + STATIC % (4, 2)}
    entries = [
        {"files": ["template.cu", "pointer.cu"], "budget": BUDGET},
        {"files": "twice.cu", "sources": "again.cu", "budget": BUDGET},
    ]
    for name, flags in WAYS.items():
        entry = {"files": name, "flags": flags, "budget": BUDGET}
        files[name] = START + CALLERS + UNBOUNDED + MAIN
        if name in RELOCATABLE:
            files[f"callees/{name}"] = START + CALLEES
            entry["sources"] = f"callees/{name}"
        else:
            files[name] += CALLEES
        entries.append(entry)
    for name in ("rdc.cu", "rdc.hip"):
        files[f"alone/{name}"] = CALLERS
        entries.append({"files": f"alone/{name}", "flags": WAYS[name], "budget": {"occupancy": 1}})
    project.write({**files, "gpuci.yml": {"kernels": entries}})
    return project.build("-a", "90,gfx942")


def kernels_of(job):
    assert "resources" in job, job
    return {each["kernel"]: each for each in job["resources"]}


@pytest.mark.extended
@pytest.mark.parametrize("way", WAYS)
def test_a_kernel_is_charged_with_its_own_callees_and_no_others(outcome, way):
    kernels = kernels_of(outcome.jobs[way])
    assert 512 <= kernels["stacks"]["stack_bytes"] < 600
    assert [kernels[name]["shared_bytes"] for name in ("shares", "stacks")] == [4000, 0]
    plain = kernels["plain"]
    assert (plain["stack_bytes"], plain["spill_bytes"], plain["shared_bytes"]) == (0, 0, 0)
    if way != "debug.cu":  # which keeps the array on the stack
        assert kernels["spills"]["registers"] >= 128
        is_unknown = way in ("rdc.hip", "lto.hip")
        spilled = kernels["spills"].get("spill_bytes")
        assert spilled is None if is_unknown else spilled > 50


@pytest.mark.extended
@pytest.mark.parametrize("way", WAYS)
def test_a_stack_with_no_bound_fails_as_unknown(outcome, way):
    job = outcome.jobs[way]
    unknown = [name for name, each in kernels_of(job).items() if "stack_bytes" not in each]
    assert (job["status"], unknown) == ("fail", ["allocates", "recurses", "walks"])
    assert job["message"].count("has a budget for bytes of stack, which is unknown: ") == 3


@pytest.mark.extended
def test_a_call_through_a_pointer_takes_the_largest_stack(outcome):
    job = outcome.jobs["pointer.cu"]
    kernels = kernels_of(job)
    assert job["status"] == "pass"
    assert kernels["points"]["stack_bytes"] >= 512 > kernels["prints"]["stack_bytes"]


@pytest.mark.extended
@pytest.mark.parametrize("name", ["alone/rdc.cu", "alone/rdc.hip"])
def test_a_callee_that_is_missing_leaves_only_its_callers_unknown(outcome, name):
    kernels = kernels_of(outcome.jobs[name])
    assert set(kernels["shares"]) == {"kernel", "symbol", "why_unknown"}
    assert kernels["plain"]["shared_bytes"] == 0
    assert "shares has a budget for occupancy, which is unknown" in outcome.jobs[name]["message"]
    rows = [line.split() for line in outcome.stdout.splitlines()]
    assert next(row[3:] for row in rows if row[:2] == [name, "shares"]) == ["-"] * 6


@pytest.mark.extended
def test_a_budget_with_no_kernel_fails(outcome):
    assert outcome.statuses["template.cu"] == "fail"
    assert "no kernel was compiled" in outcome.jobs["template.cu"]["message"]


@pytest.mark.extended
def test_a_kernel_does_not_hide_its_namesake_in_another_source(outcome):
    assert list(kernels_of(outcome.jobs["twice.cu"])) == ["k", "k (2)"]
    assert outcome.jobs["twice.cu"]["message"].startswith("k uses 8000 bytes of stack")


@pytest.mark.extended
def test_a_test_on_a_gpu_holds_the_same_figures(project, gpu):
    source = f"""{START}{CALLEES}
        __global__ void stacks(float* x, int n) {{ *x = big(x, n); }}
        int main() {{}}
    """
    entries = [
        {"files": ".", "budget": {"stack_bytes": 64}},
        {"files": "ptx.cu", "flags": "-arch=compute_80"},
        {
            "files": "several.cu",
            "flags": "-G -gencode arch=compute_80,code=sm_80",
        },
    ]
    project.write({"ptx.cu": source, "several.cu": source})
    gpu.configure(kernels=entries)
    for job in project.test().jobs.values():
        assert job["message"].startswith("stacks uses 5"), job


@pytest.mark.extended
def test_a_test_links_the_device_code_for_its_own_gpu(project, gpu):
    project.write({"a.cu": START + CALLERS + CALLEES + POINTER + MAIN})
    gpu.configure(nvcc_flags="-rdc=true -gencode arch=compute_80,code=sm_80")
    kernels = kernels_of(project.test().job)
    assert kernels["stacks"]["stack_bytes"] >= 512
    assert kernels["points"]["stack_bytes"] >= 512
    assert kernels["shares"]["shared_bytes"] == 4000


@pytest.mark.extended
def test_relocatable_code_is_told_by_what_was_built(project, cuda_home):
    project.env["NVCC_APPEND_FLAGS"] = "-rdc=true"
    project.write({"a.cu": START + POINTER + MAIN})
    assert kernels_of(project.build("-a", "90").job)["points"]["stack_bytes"] >= 512


@pytest.mark.extended
def test_a_call_through_a_pointer_has_figures_only_in_a_whole_program(project, cuda_home):
    caller = """
        struct Op { __device__ virtual float f(float* x, int n) { return 0; } };
        __global__ void makes(Op** op) { *op = new Op; }
        __global__ void calls(Op* op, float* x, int n) { *x = op->f(x, n); }
    """
    rest = """
        struct Op { __device__ virtual float f(float* x, int n) { return 0; } };
        struct Big : Op { __device__ float f(float* x, int n) { FRAME(128); return a[n]; } };
        __global__ void makes_big(Op** op) { *op = new Big; }
        void set_up() {}
    """
    program = caller + "void set_up(); int main() { set_up(); }"
    pointer = "__global__ void calls(void (*f)()) { f(); }"
    entries = [
        {"files": ["library.cu", "pointer.cu", "part.cu", "whole.cu"], "budget": BUDGET},
        {"files": "whole.cu", "sources": "rest.cu"},
    ]
    project.write({"library.cu": caller, "pointer.cu": pointer, "rest.cu": START + rest})
    project.write({"part.cu": program, "whole.cu": program})
    project.write({"gpuci.yml": {"nvcc_flags": "-rdc=true", "kernels": entries}})
    jobs = project.build("-a", "90").jobs
    whole = jobs.pop("whole.cu")
    assert whole["status"] == "pass"
    assert kernels_of(whole)["calls"]["stack_bytes"] >= 512
    assert [job["status"] for job in jobs.values()] == ["fail"] * 3
    for job in jobs.values():
        assert set(kernels_of(job)["calls"]) == {"kernel", "symbol", "why_unknown"}
        assert "calls through a pointer" in job["message"]
    assert "stack_bytes" in kernels_of(jobs["library.cu"])["makes"]


def test_a_launch_from_device_code_has_figures(project, cuda_home):
    source = "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"
    entry = {"files": "a.cu", "flags": "-rdc=true", "budget": BUDGET | {"spill_bytes": 0}}
    project.write({"a.cu": source, "gpuci.yml": {"kernels": [entry]}})
    job = project.build("-a", "90").job
    assert (job["status"], list(kernels_of(job))) == ("pass", ["child", "parent"])


KNOWN = {"registers": 32, "spill_bytes": 0, "shared_bytes": 0}


@pytest.mark.parametrize(
    ("before", "after", "problems"),
    [
        (KNOWN, KNOWN, []),
        (KNOWN | {"registers": 8}, KNOWN, []),
        (KNOWN, KNOWN | {"registers": 128}, ["k may have lost occupancy"]),
        (KNOWN, KNOWN | {"shared_bytes": 40000}, ["k may have lost occupancy"]),
        (KNOWN, {}, ["k may spill more than in the base", "k may have lost occupancy"]),
        ({}, {}, ["k may spill more than in the base", "k may have lost occupancy"]),
        ({}, KNOWN | {"occupancy_percent": 100}, []),
    ],
)
def test_rules_do_not_pass_on_unknown_figures(before, after, problems):
    job = JobResult(id="build:a.cu@local:sm_90", name="a.cu", target="local", arch="sm_90")
    job.resources = [Resources(kernel="k", **after)]
    job.base = BaseSide(state="compared", resources=[Resources(kernel="k", **before)])
    broken = broken_rules(job, ["new_spill", "lost_occupancy"])
    assert [each.partition(":")[0] for each in broken] == problems
