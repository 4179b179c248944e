"""The examples can fail, real nvcc builds them, and an installed gpuci runs them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from gpuci.shipped import INCLUDE_FOLDER, PACKAGE
from support import components
from support.components import EXAMPLES, REPOSITORY

BREAKAGES = {
    "histogram.cu": ("atomicAdd(&counts[threadIdx.x], ", "atomicExch(&counts[threadIdx.x], "),
    "inverse_sqrt.cu": ("step < 2", "step < 1"),
    "matmul.cu": ("    __syncthreads();\n  }", "  }"),
    "reduce.cu": ("offset > 0", "offset > 1"),
    "saxpy.cu": ("a * x[i] + y[i]", "a * x[i] - y[i]"),
    "softmax_half.cu": ("cg::plus<float>", "cg::greater<float>"),
}
ARCHS = (75, 90, 120)


@pytest.fixture
def examples(project):
    shutil.copytree(EXAMPLES, project.path, dirs_exist_ok=True)
    return project


@pytest.mark.extended
def test_breaking_any_example_turns_it_red(examples):
    assert set(BREAKAGES) == {path.name for path in EXAMPLES.glob("*.cu")}
    for name, (right, wrong) in BREAKAGES.items():
        source = (examples.path / name).read_text()
        assert source.count(right) == 1, name
        examples.write({name: source.replace(right, wrong)})
    outcome = examples.test()
    assert (outcome.code, outcome.statuses) == (1, dict.fromkeys(BREAKAGES, "fail"))


@pytest.mark.extended
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_gpuci_runs_them(examples, tmp_path, source):
    def run(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True, capture_output=True)

    uv, git, copy = components.uv(), components.require("git"), tmp_path / "copy"
    shutil.copytree(REPOSITORY / "src", copy / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, copy)
    if source == "wheel":
        run(uv, "build", "--out-dir", tmp_path, cwd=copy)
        (package,) = tmp_path.glob("*.whl")
    else:
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
            run(git, *step, cwd=copy)
        package = f"git+file://{copy}"
    run(uv, "venv", "--python", examples.command[0], "my env")
    extra = "[cuda]" if source == "wheel" else ""
    run(uv, "pip", "install", "--python", "my env", f"{package}{extra}")
    shutil.rmtree(copy)

    examples.command = [tmp_path / "my env/bin/gpuci"]
    outcome = examples.test("--fail-on-skip")
    assert (outcome.code, outcome.statuses) == (0, dict.fromkeys(BREAKAGES, "pass"))
    assert "there is no GPU driver here, so using cpu" in outcome.stderr
    assert "PASSED: 6 passed, 0 skipped" in outcome.stdout
    if extra:
        # Hide any toolkit that this machine has.
        hide = "import gpuci.toolchains.nvcc as n; n.Nvcc.LAST_PLACES = (); import gpuci.__main__"
        examples.command = [tmp_path / "my env/bin/python", "-c", hide]
        (examples.base / ".profile").write_text(f"PATH={examples.env['PATH']}")
        job = examples.build("saxpy.cu", "--arch", "90").job
        assert job["status"] == "pass"
        assert "/toolkits/cu13-" in Path(job["log"]).read_text()


@pytest.mark.extended
@pytest.mark.parametrize(
    "source",
    [
        *sorted(EXAMPLES.glob("*.cu")),
        *sorted(PACKAGE.glob("native/harness/*.cu")),
        REPOSITORY / "benchmarks/gpu_timing.cu",
    ],
    ids=lambda path: path.name,
)
def test_real_nvcc_builds_it_for_each_architecture(nvcc, tmp_path, source):
    output = tmp_path / "unit.o"
    codes = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in ARCHS]
    strict = ["-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Werror"]
    subprocess.run(
        [
            nvcc,
            *codes,
            *strict,
            "-include",
            INCLUDE_FOLDER / "gpuci.h",
            "-I",
            INCLUDE_FOLDER,
            "-c",
            source,
            "-o",
            output,
        ],
        check=True,
    )
    listing = subprocess.check_output(
        [nvcc.with_name("cuobjdump"), "--list-elf", output], text=True
    )
    assert all(f".sm_{arch}.cubin" in listing for arch in ARCHS)


def test_the_header_works_alone(project, gpu, nvcc, standin_runtime):
    shutil.copy(project.run("include").stdout.strip() + "/gpuci.h", project.path)
    timed = (
        '#include "gpuci.h"\nstatic __global__ void k() {}\n'
        '%s { GPUCI_BENCHMARK_START("%s") k<<<1, 1>>>(); GPUCI_BENCHMARK_END() %s }'
    )
    project.write(
        {
            "a.cu": "void b();\n" + timed % ("int main()", "a", "b(); gpuci_print_results();"),
            "b.cu": timed % ("void b()", "b", ""),
        }
    )
    command = [nvcc, "-std=c++11", "-cudart", "none", "a.cu", "b.cu", standin_runtime]
    subprocess.run(command, cwd=project.path, check=True)
    printed = subprocess.check_output([project.path / "a.out"], env=project.env, text=True)
    assert printed.splitlines() == [
        f"{name}: median 0.2500 ms, min 0.2500 ms, max 0.2500 ms, 10 runs" for name in "ab"
    ]
