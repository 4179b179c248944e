"""--sanitize, with real nvcc, and stand-ins for the GPU and for compute-sanitizer."""

from pathlib import Path

import pytest

from support.project import PASSING
from support.sanitizer import UNSET, StandInSanitizer, log, overrun, race, race_summary

TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]
KERNELS = """\
    __global__ void fill(int n) {
      __shared__ int seen; seen = n;
      if (seen < 0) __trap();
    }
"""
PROGRAM = """
    #include "k.cu"
    int main() {
      GPUCI_BENCHMARK_START() fill<<<1, 1>>>(0); GPUCI_BENCHMARK_END()
      gpuci_print_results();
      puts("========= Invalid __global__ read of size 4 bytes");
    }
"""
UNSUPPORTED = log("Error: Device not supported", summary=race_summary(0, 0))
# Each launch's threads and logs; then its status, what it says, and how many tools it gets.
LAUNCHES = [
    (1, {}, "pass", "", 4),
    (1, {"memcheck": log(overrun())}, "fail", "k.cu:2: out_of_bounds: a write", 1),
    (1, {"racecheck": log(race(), summary=race_summary(1, 0))}, "fail", "2: race", 4),
    (1, {"initcheck": log(UNSET)}, "pass", "", 4),
    (1, {"racecheck": UNSUPPORTED}, "error", "Device not supported", 2),
    (2048, {"memcheck": log(overrun())}, "fail", "out_of_bounds", 1),
    (2048, {"memcheck": ""}, "fail", "cudaError9", 1),
]


def test_programs_and_launches_are_checked_apart_from_their_timing(project, gpu):
    tool = StandInSanitizer(project)
    tool.reports("main", memcheck=log(overrun()))
    launches = []
    for grid, (block, logs, *_) in enumerate(LAUNCHES, 1):
        tool.reports(grid, **logs)
        launches.append({"kernel": "fill", "grid": grid, "block": block, "args": {"n": 1}})
    program = {"files": "main.cu", "env": {"CASE": "main"}, "allow_gpu_errors": True}
    gpu.configure(kernels=[{"files": "k.cu", "launches": launches}, program])
    project.write({"k.cu": KERNELS, "main.cu": PROGRAM})
    outcome = project.test("--sanitize")

    bare, main = outcome.jobs["k.cu"], outcome.jobs["main.cu"]
    for grid, (*_, status, said, tools) in enumerate(LAUNCHES, 1):
        launch = bare["launches"][grid - 1]
        assert (launch["status"], said in launch["message"]) == (status, True), launch
        assert tool.runs(str(grid)) == [
            [each, "GPU-11111111-aaaa", "1", "1"] for each in TOOLS[:tools]
        ]
    assert [each["kind"] for each in bare["findings"]] == [
        "out_of_bounds",
        "race",
        "uninitialized_read",
    ]
    assert len(bare["benchmarks"]) == 2
    assert "without the sanitizer: cudaError9" in " ".join(bare["notes"])
    assert "3 | if (seen < 0) __trap();" in outcome.stdout

    assert main["status"] == "pass"
    assert [run[0] for run in tool.runs("main")] == TOOLS
    assert [each["severity"] for each in main["findings"]] == ["warning"]
    assert main["benchmarks"][0]["samples_ms"] == [0.25] * 10
    assert ("0.25" in main["output"], "SUMMARY" in main["output"]) == (True, False)
    of_tools = Path(main["log"]).read_text().partition("--tool memcheck")[2]
    assert ("ERROR SUMMARY: 1" in of_tools, "__global__ read" in of_tools) == (True, False)


@pytest.mark.extended
def test_a_gpu_without_the_tool_is_an_error(project, gpu):
    gpu.configure(targets={"name": "gpu", "provider": "local", "compute_sanitizer": "/absent"})
    project.write({"a.cu": PASSING})
    job = project.test("--sanitize").job
    assert job["status"] == "error"
    assert "`compute_sanitizer: /absent` is not a program" in job["message"]
