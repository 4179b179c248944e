"""`builds:`, with real make, CMake and compilers."""

import os
import subprocess

import pytest

from gpuci.target_tools.device_code import images_in
from support.components import require

KERNEL = "__global__ void k(float* p) { *p = 1; }\nint main() { k<<<1, 1>>>(nullptr); }\n"
HIP_KERNEL = f"#include <hip/hip_runtime.h>\n{KERNEL}"
MAKEFILE = """
app: k.o
\tnvcc -arch=$(ARCH) k.o -o $@
k.o: k.cu
\tnvcc -arch=$(COMPILE_FOR) -c $< -o $@
libk.so: k.hip
\thipcc --offload-arch=$(COMPILE_FOR) -fPIC -shared $< -o $@
COMPILE_FOR = $(ARCH)
"""
CMAKE = """
cmake_minimum_required(VERSION 3.18)
project(k LANGUAGES CUDA)
add_library(k STATIC k.cu)
if(PINNED)
  set_target_properties(k PROPERTIES CUDA_ARCHITECTURES 75)
endif()
"""


def architectures(path):
    return {image.arch for image in images_in(path)}


@pytest.mark.extended
def test_projects_pass_and_fail_once_they_ignore_the_architecture(project, compilers):
    project.add_tools(*map(require, ("make", "cmake", "ar", "ranlib", "uname")))
    make = 'make ARCH="$GPUCI_ARCH"'
    cmake = 'cmake -B b -DCMAKE_CUDA_ARCHITECTURES="${GPUCI_ARCH#sm_}" %s\ncmake --build b'
    builds = {
        "make": (make, "app", "sm_80+"),
        "make, pinned": (f"{make} COMPILE_FOR=sm_80", "app", "sm_80+"),
        "hip": (f"{make} libk.so", "*.so", "gfx942"),
        "hip, pinned": (f"{make} libk.so COMPILE_FOR=gfx90a", "*.so", "gfx942"),
        "cmake": (cmake % "", "b/libk.a", "sm_90"),
        "cmake, pinned": (cmake % "-DPINNED=1", "b/libk.a", "sm_90"),
    }
    entries = [
        {"name": name, "run": run, "device_code": code, "archs": archs}
        for name, (run, code, archs) in builds.items()
    ]
    project.write({"k.cu": KERNEL, "k.hip": HIP_KERNEL, "Makefile": MAKEFILE})
    project.write({"CMakeLists.txt": CMAKE, "gpuci.yml": {"builds": entries}})
    before = sorted(os.listdir(project.path))
    outcome = project.build("-a", "sm_80,sm_90,gfx942")
    assert {leg: job["status"] for leg, job in outcome.legs.items()} == {
        "make sm_80": "pass",
        "make sm_90": "pass",
        "make, pinned sm_80": "pass",
        "make, pinned sm_90": "fail",
        "hip gfx942": "pass",
        "hip, pinned gfx942": "fail",
        "cmake sm_90": "pass",
        "cmake, pinned sm_90": "fail",
    }, outcome.stdout
    assert "app holds no code for sm_90, only for compute_80 (PTX), sm_80" in outcome.stdout
    assert sorted(os.listdir(project.path)) == before
    assert project.leftovers() == []


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("remote", [False, True])
def test_what_the_copy_holds(project, cuda_home, request, remote, in_git):
    project.add_tools(*map(require, ("find", "sort", "ln")))
    run = "find . ! -type d | sort; [ old -ot new ]; ./link/script; false; echo unreachable"
    config = {
        "include": "asked.log",
        "builds": {"name": "p", "run": run, "device_code": "out/*.o", "env": {"WORD": "hi"}},
        "targets": [request.getfixturevalue("sshd").target()] if remote else [],
    }
    ignored = {".gitignore": "*.log\n", "secret.log": "", "asked.log": ""}
    project.write({"gpuci.yml": config, "sub/script": "echo $WORD $GPUCI_ARCH", **ignored})
    project.write({"old": "", "new": "", "out/stale.o": ""})
    os.utime(project.path / "old", (1, 1))
    (project.path / "sub/script").chmod(0o755)
    (project.path / "link").symlink_to("sub")
    if in_git:
        subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    job = project.build("p", "-a", "90", *(["-t", "remote"] if remote else [])).job
    assert (job["status"], job["message"]) == ("build_error", "the build exited with 1")
    files = [".gitignore", "asked.log", "gpuci.yml", "link", "new", "old", "sub/script"]
    assert job["output"].splitlines() == [*(f"./{name}" for name in files), "hi sm_90"]


def test_the_configured_compiler_comes_first_on_the_path(project, nvcc):
    project.script("nvcc", "echo the wrong one")
    project.env["PATH"] += f":{nvcc.parent}"
    builds = {"name": "p", "run": "nvcc --version", "device_code": "a", "archs": 90}
    here = {"name": "here", "provider": "local", "nvcc": str(nvcc)}
    project.write({"gpuci.yml": {"builds": builds, "targets": here}})
    assert "Cuda compilation tools" in project.build().job["output"]


@pytest.mark.extended
def test_a_failure_inside_a_pipe_fails_the_build(project, cuda_home):
    project.add_tools(require("bash"))
    compile_it = "nvcc -cubin -arch=$GPUCI_ARCH"
    runs = {
        "piped": f"{compile_it} k.cu | cat; {compile_it} typo.cu 2>&1 | cat",
        "bash": f"files=(k.cu); {compile_it} ${{files[0]}} | cat",
    }
    builds = [{"name": name, "run": run, "device_code": "*.cubin"} for name, run in runs.items()]
    project.write({"gpuci.yml": {"builds": builds}, "k.cu": KERNEL, "typo.cu": "oops"})
    assert project.build("-a", "90").statuses == {"piped": "build_error", "bash": "pass"}


def test_a_process_that_the_build_leaves_gets_a_note(project, cuda_home):
    compile_it = "nvcc -cubin -arch=$GPUCI_ARCH k.cu"
    runs = {"leaves": f"sleep 600 & {compile_it}", "tidy": compile_it}
    builds = [{"name": name, "run": run, "device_code": "k.cubin"} for name, run in runs.items()]
    project.write({"gpuci.yml": {"builds": builds}, "k.cu": KERNEL})
    outcome = project.build("-a", "90")
    assert outcome.statuses == {"leaves": "pass", "tidy": "pass"}
    assert "what it left running was killed, and does not count: sleep" in outcome.stdout
    assert not outcome.jobs["tidy"].get("notes")


def test_other_ways_to_fail(project, cuda_home):
    runs = {
        "nothing": "true",
        "no gpu code": "echo > out",
        "slow": "sleep 600",
        "typo": "nvcc -c typo.cu",
        "old": 'nvcc -arch="$GPUCI_ARCH" -c typo.cu',
    }
    builds = [{"name": name, "run": run, "device_code": "out"} for name, run in runs.items()]
    builds[2]["timeout"] = 0.5
    project.write({"gpuci.yml": {"archs": "sm_60", "builds": builds}, "typo.cu": "\noops"})
    jobs = project.build().jobs
    assert [job["status"] for job in jobs.values()] == [
        *("fail", "fail", "timeout", "build_error", "error")
    ]
    assert "made no out" in jobs["nothing"]["message"]
    assert "no code for sm_60, nor for any other" in jobs["no gpu code"]["message"]
    assert jobs["typo"]["diagnostics"][0]["line"] == 2


@pytest.mark.extended
@pytest.mark.parametrize(
    ("flags", "found"),
    [
        ("-c -gencode=arch=compute_90a,code=sm_90a", {"sm_90a"}),
        ("-c -gencode=arch=compute_100f,code=sm_100f", {"sm_100f"}),
        ("-c -arch=compute_80", {"compute_80"}),
        ("-cubin -arch=sm_90a", {"sm_90a"}),
        ("-dc -gencode=arch=compute_86,code=sm_86", {"sm_86"}),
        ("-fatbin -gencode=arch=compute_89,code=sm_89 -Xfatbin -compress-all", {"sm_89"}),
        (
            "-fatbin -arch=compute_89 -code=sm_89 -Xfatbin -compress-all -compress-mode speed",
            {"sm_89"},
        ),
        ("-c --offload-arch=gfx90a:xnack+ --offload-arch=gfx1100", {"gfx90a:xnack+", "gfx1100"}),
        ("-c --offload-arch=gfx950 --offload-compress", {"gfx950"}),
        ("-c --offload-arch=gfx950 --offload-device-only --no-gpu-bundle-output", {"gfx950"}),
    ],
)
def test_each_kind_of_container(tmp_path, nvcc, hipcc, flags, found):
    is_hip = "offload" in flags
    source = tmp_path / ("k.hip" if is_hip else "k.cu")
    source.write_text(HIP_KERNEL if is_hip else KERNEL)
    command = [hipcc if is_hip else nvcc, *flags.split(), source, "-o", tmp_path / "out"]
    subprocess.run(command, check=True)
    assert architectures(tmp_path / "out") == found
    # A file cut short holds less, and never more.
    (tmp_path / "cut").write_bytes((tmp_path / "out").read_bytes()[:40])
    assert architectures(tmp_path / "cut") == set()


@pytest.mark.extended
@pytest.mark.parametrize("run", ["cd lib; nvcc -c k.cu", "mkdir o; cd o; nvcc -c ../lib/k.cu"])
def test_an_error_is_placed_in_the_right_file_wherever_the_build_went(project, cuda_home, run):
    project.add_tools("/bin/mkdir")
    builds = [{"name": "all", "run": run, "device_code": "k.o"}]
    files = {"k.cu": "\nint fine;", "lib/k.cu": "\nint broken = absent;"}
    project.write({"gpuci.yml": {"builds": builds}, **files})
    (error,) = project.build("--arch", "90").job["diagnostics"]
    assert (error["file"], error["line"]) == ("lib/k.cu", 2)
