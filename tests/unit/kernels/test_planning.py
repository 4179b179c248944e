import subprocess

import pytest

from gpuci import limits
from gpuci.config.load import load_project
from gpuci.config.models import Config, KernelSettings
from gpuci.config.targets import LocalTarget
from gpuci.errors import GpuciError
from gpuci.jobs.select_targets import CPU, select_targets
from gpuci.jobs.selection import Selection
from gpuci.kernels.discover import select_kernels
from gpuci.kernels.plan import plan_tests
from gpuci.results.timing import Conditions, Sample, Series, summarise
from gpuci.toolchains.base import Support
from gpuci.toolchains.nvcc import Nvcc

TARGETS = [
    LocalTarget(name=name, provider="local", gpu=gpu)
    for name, gpu in [("a10", "A10"), ("a100", "A100"), ("Desk", "RTX 4090"), ("big-cpu", None)]
]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ([], ["a10", "a100", "Desk", "big-cpu"]),
        ([""], ["a10", "a100", "Desk", "big-cpu"]),
        (["A10"], ["a10"]),
        (["a1"], ["a10", "a100"]),
        (["rtx_4090", "ESK"], ["Desk"]),
        (["cpu", "100"], ["cpu", "a100"]),
    ],
)
def test_target_filters(filters, names):
    assert [target.name for target in select_targets(TARGETS, filters)] == names


def test_the_command_line_beats_the_file_which_beats_the_top_level():
    kernels = {"a.cu": KernelSettings(timeout=5), "b.cu": KernelSettings()}
    assert [job.timeout for job in plan_tests(Config(), kernels, Selection(targets=[CPU]))] == [
        5,
        120,
    ]
    (job, _) = plan_tests(Config(), kernels, Selection(targets=[CPU], warmup=0, timeout=1))
    assert (job.timeout, job.env["GPUCI_WARMUP_RUNS"]) == (1, "0")


def test_too_many_jobs():
    kernels = dict.fromkeys(map(str, range(limits.JOBS // 2)), KernelSettings())
    with pytest.raises(GpuciError, match="more than 10,000 jobs, the limit"):
        plan_tests(Config(), kernels, Selection(targets=TARGETS))


def test_choosing_files(project, monkeypatch):
    config = (
        "kernels:\n- {files: [., '!old/**'], flags: -DA, env: {X: 1}}\n"
        "- {files: k/b.cu, flags: -DB, env: {X: 2}}"
    )
    project.write(
        dict.fromkeys(
            ["a[1].cu", "k/b.cu", "old/c.cu", "build/d.cu", "build/e.cu", ".venv/f.cu"], ""
        )
    )
    project.write({"gpuci.yml": config, ".gitignore": "build/"})
    subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    monkeypatch.chdir(project.path / "k")
    loaded = load_project(None)
    kernels = select_kernels(loaded, [])
    assert list(kernels) == ["a[1].cu", "k/b.cu"]
    assert (kernels["k/b.cu"].flags, kernels["k/b.cu"].env) == (["-DA", "-DB"], {"X": "2"})
    assert list(select_kernels(loaded, ["../a[1].cu", "*.cu", "b.cu"])) == ["a[1].cu", "k/b.cu"]
    assert list(select_kernels(loaded, ["../build"])) == ["build/d.cu", "build/e.cu"]


@pytest.mark.parametrize(
    ("flags", "added"),
    [
        ([], True),
        (["-arch=sm_80"], True),
        (["-arch", "sm_90a"], False),
        (["--generate-code=arch=compute_90,code=sm_90"], False),
    ],
)
def test_there_is_always_native_code(flags, added):
    action = Nvcc("nvcc", "sm_90", Support("/s", "python")).compile("a.cu", flags, "a.o")
    assert ("arch=compute_90,code=sm_90" in action.commands[0]) is added


def test_one_stray_sample_moves_neither_the_median_nor_the_noise():
    samples = [
        Sample(ms, True, mhz)
        for ms, mhz in [(0.99, 1500), (1, 1500), (9, 1200), (1.01, 1500), (0.98, 1500)]
    ]
    benchmark = summarise(
        Series("k", False, 2e6, 0, Conditions(cold=True, rated_mhz=1500), samples), "k"
    )
    assert (benchmark.median_ms, benchmark.min_ms, benchmark.max_ms) == (1, 0.98, 9)
    assert benchmark.noise_percent == pytest.approx(2)
    assert (benchmark.gb_per_s, benchmark.flop_per_s) == (2, None)
    assert benchmark.warnings == ["the SM clock moved between 1200 and 1500 MHz"]
