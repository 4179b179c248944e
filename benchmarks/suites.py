"""Measures how busy `gpuci run` keeps GPUs, what an item costs, and how fast JUnit is read.

The GPUs are stand-ins, and an item only sleeps. It exits with 1 if a target is missed.
"""

import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.gpu_host import GpuHost, add_shell_tools
from support.project import ProjectFolder

GPUS = 8
# How many items each of eight suites has.
SUITE_SIZES = (24, 18, 15, 12, 11, 9, 7, 4)
EMPTY_ITEMS = 500
CASES = 100_000

Row = tuple[str, str, str, bool]


def run(project: ProjectFolder, *arguments: str, code: int = 0) -> tuple[float, int]:
    """The whole command's seconds, and the most memory that it held."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        client = project.start("run", *arguments, stdout=output, stderr=output)
        _, status, usage = os.wait4(client.pid, 0)
        client.returncode = os.waitstatus_to_exitcode(status)
        if client.returncode != code:
            output.seek(0)
            sys.exit(output.read())
    return time.perf_counter() - started, usage.ru_maxrss << 10


def gpu_use(project: ProjectFolder) -> Iterator[Row]:
    draw = random.Random(1)
    suites = [[f"{draw.lognormvariate(1.4, 1):.4f}" for _ in range(n)] for n in SUITE_SIZES]
    lengths = [float(item) for suite in suites for item in suite]

    def use(work: str, target: float | None = None) -> Row:
        seconds, _ = run(project)
        share = sum(lengths) / (GPUS * seconds)
        measured = f"{share:.1%} ({seconds:.1f} s)"
        return work, measured, f"{target:.0%}" if target else "none", share >= (target or 0)

    print(f"{len(lengths)} items, of {min(lengths):.1f} to {max(lengths):.1f} s", file=sys.stderr)
    project.suites(*({"run": "; ".join(f"sleep {item}" for item in each)} for each in suites))
    yield use("GPU use with one suite on each GPU")
    project.write({f"{n}/{item}": "" for n, each in enumerate(suites) for item in each})
    split = {"items": "*", "run": "sleep $GPUCI_ITEM"}
    project.suites(*({**split, "working_directory": str(n)} for n in range(len(suites))))
    assert len(list(project.path.glob("*/*"))) == len(lengths)
    yield use("GPU use with items, on the first run")
    yield use("GPU use with items, once durations are learned", 0.97)


def overhead(project: ProjectFolder) -> Iterator[Row]:
    """On one GPU, so that no item's cost hides behind another's."""
    project.env["CUDA_VISIBLE_DEVICES"] = "0"
    seconds = []
    for count in (1, 1 + EMPTY_ITEMS):
        project.suites({"items_from": f"seq {count}", "run": ": $GPUCI_ITEM"})
        seconds.append(run(project)[0])
    each = (seconds[1] - seconds[0]) / EMPTY_ITEMS * 1000
    yield f"Overhead, over {EMPTY_ITEMS} empty items", f"{each:.1f} ms an item", "20 ms", each < 20


def growth(project: ProjectFolder) -> Iterator[Row]:
    """Items wait for GPUs in one queue, and for cores in another."""
    project.env.pop("CUDA_VISIBLE_DEVICES", None)
    for what, keys in {"on 8 GPUs": {}, "with no GPU": {"gpus": 0}}.items():
        seconds = []
        for count in (EMPTY_ITEMS, 10 * EMPTY_ITEMS):
            project.suites({"items_from": f"seq {count}", "run": ": $GPUCI_ITEM", **keys})
            seconds.append(run(project)[0])
        few, many = seconds
        measured = f"{many / few:.1f} times ({few:.1f} and {many:.1f} s)"
        yield f"Ten times the items, {what}", measured, "11 times", many <= 11 * few


def reading(project: ProjectFolder) -> Iterator[Row]:
    """One case in fifty fails, with a traceback."""
    failure = f'<failure message="assert 1 == 2">{"a line of the traceback" * 80}</failure>'
    with (project.path / "big.xml").open("w") as file:
        file.write("<testsuites><testsuite>")
        for n in range(CASES):
            attributes = f'classname="tests.test_m{n // 100}" name="test_gemm[{n}-bf16]" time="0.1"'
            file.write(f"<testcase {attributes}>{'' if n % 50 else failure}</testcase>")
        file.write("</testsuite></testsuites>")
    project.suites({"run": "cp big.xml r.xml", "junit": "r.xml", "gpus": 0})
    seconds, peak = run(project, "--json", str(project.result_file), code=1)
    assert sum(project.saved_result()["jobs"][0]["tests"].values()) == CASES
    measured = f"{seconds:.1f} s and {peak / 1e6:.0f} MB"
    yield (
        f"A run that reads {CASES:,} cases",
        measured,
        "5 s and 300 MB",
        seconds < 5 and peak < 3e8,
    )


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        project = ProjectFolder(Path(folder))
        add_shell_tools(project)
        GpuHost(project, GPUS)
        print("| Work | Measured | Target | Met |\n|---|---|---|---|")
        met = True
        for part in (gpu_use, overhead, growth, reading):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                for *cells, is_met in part(project):
                    print(f"| {' | '.join(cells)} | {'yes' if is_met else 'no'} |", flush=True)
                    met &= is_met
    return met


if __name__ == "__main__":
    sys.exit(not main())
