"""The checks' speed through the stand-in toolkit, against the same program as a kernel file."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("cpu_checks.cu")
WORKLOADS = ("add", "matmul", "reduce", "transpose")
REPEATS = 3
SUITE = {"name": "suite", "setup": f"nvcc {SOURCE.name}", "run": "./a.out"}


def seconds(folder: str, workload: str, *command: str) -> float:
    result = Path(folder, "result.json")
    subprocess.run(
        [sys.executable, "-m", "gpuci", *command, "-t", "cpu", "--json", str(result)],
        cwd=folder,
        env=os.environ | {"WORKLOAD": workload, "SCALE": "1"},
        check=True,
        capture_output=True,
    )
    (job,) = json.loads(result.read_bytes())["jobs"]
    return float(job["output"].split()[0])


def main() -> None:
    print(f"Medians of {REPEATS} runs.\nworkload   kernel file     suite")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(SOURCE, folder)
        Path(folder, "gpuci.yml").write_text(json.dumps({"suites": [SUITE]}))
        for name in WORKLOADS:
            runs = [
                (seconds(folder, name, "test", SOURCE.name), seconds(folder, name, "run"))
                for _ in range(REPEATS)
            ]
            file, suite = map(statistics.median, zip(*runs, strict=True))
            print(f"{name:10} {file * 1e3:8.0f} ms {suite * 1e3:6.0f} ms {suite / file:4.1f}x")


if __name__ == "__main__":
    main()
