"""Compares gpuci's timings with CUPTI's kernel durations and with Triton's do_bench.

Run it with a Python that has PyTorch and Triton, with gpuci and nvcc on the PATH. It exits with 1
unless every median is within 1% or one timer tick of CUPTI's, and no noisier than do_bench.
"""

import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch.profiler import ProfilerActivity, profile
from triton.testing import do_bench

SOURCE = Path(__file__).resolve().with_suffix(".cu")
SAMPLES = 100
# The finer end of what CUDA's events resolve.
TICK_US = 0.5


def gpuci_times(folder: Path) -> tuple[str, dict[str, list[float]]]:
    """The card, and each case's samples in microseconds."""
    command = ["gpuci", "test", SOURCE, "-t", "local", "-n", str(SAMPLES), "--json", "result.json"]
    subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)
    result = json.loads((folder / "result.json").read_text())
    card = "{gpu}, driver {driver}, {compiler}".format(**result["targets"][0])
    benchmarks = result["jobs"][0]["benchmarks"]
    return card, {each["name"]: [1000 * ms for ms in each["samples_ms"]] for each in benchmarks}


def build_library(folder: Path) -> ctypes.CDLL:
    include = subprocess.check_output(["gpuci", "include"], text=True).strip()
    library = folder / "kernels.so"
    flags = ["-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "-I", include]
    subprocess.run(["nvcc", *flags, SOURCE, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def cupti_times(launch: Callable[[], object]) -> list[float]:
    """PyTorch's profiler takes its kernel durations from CUPTI."""
    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    filler = torch.empty(l2_bytes, dtype=torch.uint8, device="cuda")
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(SAMPLES):
            filler.zero_()
            launch()
        torch.cuda.synchronize()
    return [each.time_range.elapsed_us() for each in profiler.events() if "measured_" in each.name]


def spread(times: list[float]) -> float:
    lower, _, upper = statistics.quantiles(times, n=4, method="inclusive")
    return upper - lower


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        card, cases = gpuci_times(Path(folder))
        library = build_library(Path(folder))
    print(f"{card}. Medians in us, with the interquartile range.\n")
    print("| Kernel | CUPTI | gpuci | do_bench | gpuci / CUPTI | Accurate | Less noise |")
    print("|---|---|---|---|---|---|---|")
    met = True
    for number, (name, ours) in enumerate(cases.items()):
        launch = partial(library.launch, number)
        triton = [1000 * ms for ms in do_bench(launch, return_mode="all")]
        cupti = cupti_times(launch)
        median, truth = statistics.median(ours), statistics.median(cupti)
        checks = [abs(median - truth) <= max(truth / 100, TICK_US), spread(ours) <= spread(triton)]
        cells = [f"{statistics.median(t):.2f} ({spread(t):.2f})" for t in (cupti, ours, triton)]
        cells += [f"{median / truth:.3f}", *("yes" if check else "no" for check in checks)]
        print(f"| {name} | {' | '.join(cells)} |")
        met &= all(checks)
    return met


if __name__ == "__main__":
    sys.exit(not main())
