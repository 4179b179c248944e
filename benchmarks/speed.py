"""Times gpuci against gpuci 0.1.1 and against the bare compiler, all in one run.

Both tools reach one loopback sshd, with real nvcc, the same stand-in nvidia-smi and the same
do-nothing CUDA runtime. It exits with 1 if a target is missed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support import components
from support.link import SlowLink
from support.project import ProjectFolder
from support.sshd import Sshd
from support.standin import H100, StandInGpu, build_runtime

NEW = str(Path(sys.executable).with_name("gpuci"))
HEADER = components.REPOSITORY / "src/gpuci/native/include/gpuci.h"
ARCHS = ("sm_80", "sm_86", "sm_90", "sm_120")
KERNEL = """
__global__ void scale(float* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= %d;
}
"""
MAIN = """
int main() {
  const int n = 1 << 20;
  float* data;
  cudaMalloc(&data, n * sizeof(float));
  GPUCI_WARMUP_START() scale<<<n / 256, 256>>>(data, n); GPUCI_WARMUP_END()
  GPUCI_BENCHMARK_START() scale<<<n / 256, 256>>>(data, n); GPUCI_BENCHMARK_END()
  gpuci_print_results();
}
"""


class Row(NamedTuple):
    work: str
    measured: str
    target: str
    met: bool


class Bench:
    def __init__(self, project: ProjectFolder, sshd: Sshd, gpu: StandInGpu, rounds: int) -> None:
        self.project, self.sshd, self.gpu, self.rounds = project, sshd, gpu, rounds

    def run(self, *command: str | Path, given: str = "") -> int:
        """Returns the most memory that any one of its processes held, in bytes."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as stdin:
            print(given, end="", file=stdin, flush=True)
            stdin.seek(0)
            where = {"cwd": self.project.path, "env": self.project.env}
            process = subprocess.Popen(command, stdin=stdin, stdout=output, stderr=output, **where)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                output.seek(0)
                sys.exit(f"{command} failed:\n{output.read().decode()}")
        return usage.ru_maxrss << 10

    def medians(self, *works: Callable[[], object]) -> list[float]:
        """Takes turns, so that a change in the machine's load falls on all alike."""
        times: list[list[float]] = [[] for _ in works]
        for _ in range(self.rounds):
            for work, own in zip(works, times, strict=True):
                started = time.perf_counter()
                work()
                own.append(time.perf_counter() - started)
        return [statistics.median(each) for each in times]

    def reach(self, port: int) -> None:
        target = self.sshd.target(port=port, gpu="H100", provider="ssh")
        del target["device"]
        self.gpu.configure(targets=[target])

    def from_scratch(self, *arguments: str) -> None:
        for cache in (self.sshd.folder / "cache", self.project.base / "cache"):
            shutil.rmtree(cache, ignore_errors=True)
        self.run(NEW, *arguments)

    def bare_nvcc(self, lines: str, *flags: str | Path) -> None:
        cores = len(os.sched_getaffinity(0))
        self.run(components.require("xargs"), "-L1", f"-P{cores}", "nvcc", *flags, given=lines)

    def write(self, folder: str, count: int, template: str) -> list[str]:
        files = {f"{folder}/k{number}.cu": template % number for number in range(count)}
        self.project.write(files)
        return list(files)


def faster(work: str, old: float, new: float, target: float | None) -> Row:
    measured = f"{old / new:.1f} times as fast ({new:.2f} s against {old:.2f} s)"
    return Row(
        work, measured, f"{target:g} times" if target else "none", old / new >= (target or 0)
    )


def against_the_old(bench: Bench, old: str) -> Iterator[Row]:
    files = bench.write("programs", 8, KERNEL + MAIN)
    bench.reach(bench.sshd.port)
    links = "".join(f"{file} -o {file}.out\n" for file in files)
    flags = [*" ".join(bench.gpu.flags).split(), "-gencode=arch=compute_90,code=sm_90"]
    floor, before, cold, warm = bench.medians(
        lambda: bench.bare_nvcc(links, *flags, "-include", HEADER),
        lambda: [bench.run(old, "test", file) for file in files],
        lambda: bench.from_scratch("test", *files),
        lambda: bench.run(NEW, "test", *files),
    )
    yield faster("8 programs, nothing cached", before, cold, 2.5)
    yield faster("The same, by nvcc alone under `xargs -P`", before, floor, None)
    yield faster("8 programs, all cached", before, warm, 20)

    one, eight = (
        (lambda: bench.run(NEW, "test", files[0])),
        (lambda: bench.run(NEW, "test", *files)),
    )
    near = bench.medians(one, eight)
    with SlowLink(bench.sshd.port, round_trip=0.2) as link:
        bench.reach(link.port)
        before, after = bench.medians(lambda: bench.run(old, "test", files[0]), one)
    yield faster("1 cached program, 200 ms away", before, after, 2.5)
    # So long a delay that the time it adds counts the round trips.
    with SlowLink(bench.sshd.port, round_trip=1) as link:
        bench.reach(link.port)
        trips = [round(far - own) for far, own in zip(bench.medians(one, eight), near, strict=True)]
    measured = "{} for 1 and {} for 8, ssh's own included".format(*trips)
    yield Row("Round trips", measured, "no more for 8", trips[1] <= trips[0])

    before, after = bench.medians(
        lambda: bench.run(old, "--help"), lambda: bench.run(NEW, "--help")
    )
    yield faster("`gpuci --help`", before, after, 1)


def against_the_compiler(bench: Bench) -> Iterator[Row]:
    files = bench.write("matrix", 20, KERNEL)
    bench.project.write({"gpuci.yml": ""})
    commands = "".join(
        f"-gencode arch=compute_{arch[3:]},code={arch} {file} -o {file}.{arch}.o\n"
        for file in files
        for arch in ARCHS
    )
    bare, ours = bench.medians(
        lambda: bench.bare_nvcc(commands, "-O3", "-c"),
        lambda: bench.from_scratch("build", "--arch", ",".join(ARCHS), *files),
    )
    measured = f"{ours / bare - 1:+.0%} ({ours:.1f} s against {bare:.1f} s)"
    yield Row("Cold matrix, 20 files by 4 architectures", measured, "+15%", ours <= 1.15 * bare)


def at_scale(bench: Bench) -> Iterator[Row]:
    files = bench.write("many", 250, KERNEL)
    bench.project.write({"gpuci.yml": {"archs": ARCHS}})
    bench.run(NEW, "build", "many")
    peaks = []
    hundred, thousand = bench.medians(
        lambda: bench.run(NEW, "build", *files[:25]),
        lambda: peaks.append(bench.run(NEW, "build", "many")),
    )
    measured = f"{thousand:.2f} s and {max(peaks) / 1e6:.0f} MB"
    yield Row(
        "1,000 cached builds", measured, "3 s and 200 MB", thousand < 3 and max(peaks) < 200e6
    )
    ratio = thousand / hundred
    yield Row("1,000 against 100", f"{ratio:.1f} times as long", "12 times", ratio <= 12)


def main(arguments: Sequence[str]) -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old", metavar="PATH", help="gpuci 0.1.1's command, if you have it")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["old", "compiler", "scale"])
    options = parser.parse_args(arguments)
    nvcc = components.nvcc()
    with tempfile.TemporaryDirectory() as folder:
        project = ProjectFolder(Path(folder))
        gpu = StandInGpu(project, nvcc, build_runtime(nvcc, project.base))
        project.env["PATH"] += f":{nvcc.parent}:/usr/bin:/bin"
        del project.env["STANDIN_TRACE"]
        project.script(
            "nvidia-smi", f'case "$1" in *=compute_cap) echo 9.0;; *) echo {H100};; esac'
        )
        with Sshd(project.base / "sshd", project, settings="") as sshd:
            bench = Bench(project, sshd, gpu, options.rounds)
            parts = {
                "old": against_the_old(bench, options.old) if options.old else (),
                "compiler": against_the_compiler(bench),
                "scale": at_scale(bench),
            }
            print("| Work | Measured | Target | Met |\n|---|---|---|---|")
            met = True
            for row in (
                row for name in parts if options.only in (None, name) for row in parts[name]
            ):
                print(f"| {' | '.join(row[:3])} | {'yes' if row.met else 'no'} |", flush=True)
                met &= row.met
    return met


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
