"""Flags from a project's real build, and hints about what a build lacks."""

import json
import subprocess
from pathlib import Path

import pytest

from support.components import require, torch_environment

FILES = {
    "app.cu": """
        #include <assert.h>
        #include "value.h"
        int other();
        __global__ void k(int* p) { __shared__ int s[VALUE]; s[*p] = MAIN; *p = s[p[1]]; }
        int main() { int n = 0; assert(++n); printf("%d %d %d %d", VALUE, MAIN, other(), n); }
    """,
    "other.cpp": '#include "value.h"\nint other() { return VALUE + PAIR; }',
    "one/value.h": "#define VALUE 1",
    "two/value.h": "#define VALUE 20",
    ".gitignore": "build/",
}
ENTRY = {"files": "app.cu", "sources": "other.cpp", "expect": "^1 7 22 1$"}
USED = "it has flags from build/compile_commands.json (`compile_commands: false` leaves them out)"


def write_project(project, **config):
    commands = {
        "app.cu": "nvcc -DMAIN=7 -DNDEBUG -I/ci/one",
        "other.cpp": "c++ '-DPAIR=(1,2)' -I../two",
    }
    entries = [
        {"directory": "/ci/build", "file": f"/ci/{file}", "command": f"{command} -c /ci/{file}"}
        for file, command in commands.items()
    ]
    project.write({**FILES, "build/compile_commands.json": json.dumps(entries)})
    project.write({"gpuci.yml": {"kernels": ENTRY, **config}})


def test_each_source_gets_its_flags_on_a_remote_cpu(project, sshd):
    write_project(project, targets=[sshd.target()])
    outcome = project.test()
    assert (outcome.job["status"], outcome.job["notes"]) == ("pass", [USED])
    assert USED in " ".join(outcome.stdout.split())


@pytest.mark.extended
def test_cmakes_own_file_serves_the_base_with_the_bases_headers(project, cuda_home, cuda_toolkit):
    lists = """
        cmake_minimum_required(VERSION 3.20)
        project(app CXX CUDA)
        add_library(other other.cpp)
        target_include_directories(other PRIVATE two)
        target_compile_definitions(other PRIVATE "PAIR=(1,2)")
        add_executable(app app.cu)
        target_include_directories(app PRIVATE one)
        target_compile_definitions(app PRIVATE MAIN=7)
    """
    project.write({**FILES, "CMakeLists.txt": lists, "gpuci.yml": {"kernels": ENTRY}})
    project.commit()
    project.write({"one/value.h": "#define VALUE 4"})
    options = [
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=1",
        f"-DCMAKE_CUDA_COMPILER={cuda_toolkit}/bin/nvcc",
    ]
    subprocess.run([require("cmake"), "-B", "build", *options], cwd=project.path, check=True)
    job = project.build("--arch", "80", "--base", "main").job
    assert (job["status"], job["notes"]) == ("pass", [USED])
    assert [side["resources"][0]["shared_bytes"] for side in (job["base"], job)] == [4, 16]
    assert f"-I{project.path}" not in Path(job["log"]).read_text()


def test_a_missing_header_gets_a_hint(project, cuda_home):
    headers = {
        "far.h": "far.h is in src/lib (and in docs). Add -Isrc/lib to its `flags`",
        "my/deep.h": "my/deep.h is in an include. Add '-Ian include' to its `flags`",
        "made.h": "made.h is made from made.h.in. Configure the project's build first",
        "cusparse.h": "cusparse.h is part of cuSPARSE, which nvcc 13.4",
        "cudnn.h": "cudnn.h is part of cuDNN. Install its development package",
        "absent.h": "absent.h may be in the submodule vendor, which is empty",
    }
    project.write({f"src/{n}.cu": f'#include "{name}"' for n, name in enumerate(headers)})
    present = ["docs/far.h", "src/lib/far.h", "an include/my/deep.h", "deep.h", "made.h.in"]
    project.write({**dict.fromkeys(present, ""), ".gitmodules": "[submodule]\n\tpath = vendor"})
    outcome = project.build("--arch", "80")
    for job, hint in zip(outcome.jobs.values(), headers.values(), strict=True):
        assert job["status"] == "build_error"
        assert hint in job["notes"][0]
        assert hint in " ".join(outcome.stdout.split())
    assert outcome.jobs["src/3.cu"]["notes"][0].endswith("with its `cuda-libraries` extra")


@pytest.mark.extended
def test_a_missing_library_gets_a_hint(project, gpu):
    project.write({"a.cu": 'extern "C" int cublasLtCreate(); int main() { cublasLtCreate(); }'})
    runs = [{"name": "without"}, {"name": "with", "flags": "-lcublasLt"}]
    gpu.configure(kernels={"files": "a.cu", "runs": runs})
    without, with_flag = (job["notes"][0] for job in project.test().jobs.values())
    assert without.endswith("Add -lcublasLt to its `flags`")
    assert with_flag.startswith("libcublasLt is part of cuBLAS, which nvcc 13.4")


def test_a_project_with_no_kernels_is_told_its_command(project):
    project.suites({"run": "true"})
    outcome = project.test("-t", "cpu")
    assert outcome.code == 1
    assert "The config has no `kernels`. Use `gpuci run` for its suites." in outcome.stderr
    project.write({"part.cu": "#error a part"})
    outcome = project.test("-t", "cpu")
    assert outcome.statuses == {"part.cu": "build_error"}
    assert "Use `gpuci run` for its suites" in " ".join(outcome.stdout.split())
    assert "gpuci run" not in project.test("-t", "cpu", "part.cu").stdout


def test_a_projects_own_build_gets_hints_too(project, cuda_toolkit):
    project.env["CUDA_HOME"] = str(cuda_toolkit)
    runs = {
        "ignored": "g++ -Ibuild -c made.cpp",
        "flag": "g++ -c made.cpp -include part.h",
        "library": "g++ -shared -lcusparse",
    }
    builds = [{"name": name, "run": run} for name, run in runs.items()]
    project.write({"made.cpp": '#include "made.h"', "build/made.h": "", "inc/part.h": ""})
    project.write({".gitignore": "build/", "gpuci.yml": {"builds": builds}})
    project.commit()
    ignored, flag, library = (job["notes"][-1] for job in project.build("-a", "80").jobs.values())
    assert ignored.startswith("git ignores build/made.h, so the build's copy of the project lacks")
    assert flag == "part.h is in inc. Add -Iinc to the build's flags"
    assert library.startswith("libcusparse is part of cuSPARSE, which nvcc 13.4")


def test_a_build_that_stops_before_it_compiles_says_why(project, cuda_home):
    project.add_tools(require("cmake"), require("make"))
    top = "cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\nadd_subdirectory(sub)\nabsent()"
    sub = "\n\nfind_package(GIF 99 REQUIRED)"
    runs = {
        "cmake": "cmake -B build",
        "top": ": > sub/CMakeLists.txt; cmake -B build",
        "make": "make",
        "rule": "make -f /dev/null absent",
        "configure": "echo 'configure: error: no verbs library' >&2; false",
    }
    builds = [{"name": name, "run": run} for name, run in runs.items()]
    project.write({"CMakeLists.txt": top, "sub/CMakeLists.txt": sub})
    project.write({"Makefile": "\n$(error no nvcc)", "gpuci.yml": {"builds": builds}})
    jobs = project.build("-a", "80").jobs.values()
    firsts = [job["diagnostics"][0] for job in jobs]
    assert [(each.get("file"), each.get("line")) for each in firsts] == [
        ("sub/CMakeLists.txt", 3),
        ("CMakeLists.txt", 4),
        ("Makefile", 2),
        (None, None),
        (None, None),
    ]
    starts = [
        "CMake Error at sub/CMakeLists.txt:3: Could NOT find GIF",
        'CMake Error at CMakeLists.txt:4: Unknown CMake command "absent"',
        "Makefile:2: *** no nvcc.",
        "make: *** No rule to make target 'absent'.",
        "configure: error: no verbs library",
    ]
    assert [job["message"][: len(start)] for job, start in zip(jobs, starts, strict=True)] == starts


@pytest.mark.extended
def test_the_projects_python_gives_torchs_flags(project):
    # One of torch's lightest headers, and host code that only the whole extension could link.
    source = """
        #include <c10/macros/Macros.h>
        void elsewhere();
        void host() { elsewhere(); }
        __global__ void k(float* x, int) { x[0] = C10_MAX_THREADS_PER_BLOCK(1); }
    """
    guarded = "#ifdef WITH_TORCH\n#include <torch/all.h>\n#endif\nint main() {}"
    project.write({"k.cu": source, "guarded.cu": guarded})
    outcome = project.test("-t", "cpu")
    assert outcome.statuses == {"guarded.cu": "pass", "k.cu": "build_error"}
    assert "c10/macros/Macros.h is part of PyTorch" in outcome.jobs["k.cu"]["notes"][0]
    (project.path / ".venv").symlink_to(torch_environment())
    job = project.test("-t", "cpu", "k.cu").job
    assert job["status"] == "pass"
    assert job["notes"][0] == f"it has PyTorch's flags, from {project.path}/.venv/bin/python"


@pytest.mark.extended
def test_clangs_commands_suit_nvcc_and_hipcc(project, compilers):
    source = "__global__ void k(float* p) { __shared__ float s[SIZE]; s[*(int*)p] = 1; *p = s[1]; }"
    project.write({"a.cpp": source, "b.hip": source})
    commands = {
        "a.cpp": "clang++ -x cuda --cuda-gpu-arch=sm_70 -std=gnu++17 -ffast-math -fgpu-rdc",
        "b.hip": "clang++ -x hip --offload-arch=gfx906 -std=gnu++17 -munsafe-fp-atomics -pthread",
    }
    entries = [
        {"directory": ".", "file": file, "command": f"{command} '-DSIZE=(0, 8)' -c {file}"}
        for file, command in commands.items()
    ]
    project.write({"compile_commands.json": json.dumps(entries)})
    jobs = project.build("a.cpp", "b.hip", "--arch", "80,gfx90a").jobs.values()
    assert [job["resources"][0]["shared_bytes"] for job in jobs] == [32, 32]
