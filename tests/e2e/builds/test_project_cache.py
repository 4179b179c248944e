"""A project's own compiles go through the cache, and never give a stale result."""

import os
import signal
from pathlib import Path

import pytest

from support.components import python38, require
from support.marks import extended
from support.project import wait_until

KERNEL = """
    #include <size.h>
    __global__ void k(float* p) {
      __shared__ float tile[SIZE];
      tile[threadIdx.x] = *p;
      __syncthreads();
      *p = tile[(int)p[1]];
    }
"""
HOST = '#include <stdio.h>\n#include <size.h>\nint main() { printf("%d %s\\n", SIZE, WHERE); }\n'
CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(p LANGUAGES CXX CUDA)
    include_directories(first second)
    add_library(k STATIC k.cu)
    add_executable(host host.cpp)
    target_compile_definitions(host PRIVATE WHERE="${CMAKE_SOURCE_DIR}")
"""


@pytest.fixture
def rebuild(project):
    project.use_own_cache()
    project.write({"k.cu": KERNEL, "host.cpp": HOST, "second/size.h": "#define SIZE 64\n"})

    def run(command, arch="sm_80", *arguments, **keys):
        project.write({"gpuci.yml": {"builds": {"name": "p", "run": command, **keys}}})
        job = project.build("-a", arch, *arguments).job
        assert job["status"] == "pass", (job["message"], job.get("output"))
        return job

    return run


def outcome(job):
    return job["cached_compiles"], job["compiles"], job["resources"][0]["shared_bytes"]


@pytest.mark.parametrize("generator", ["Ninja", extended("Unix Makefiles")])
def test_a_second_cmake_build_starts_no_compiler(project, cuda_toolkit, rebuild, generator):
    project.env["CUDA_HOME"] = str(cuda_toolkit)
    project.add_tools(*map(require, ("cmake", "ninja", "make", "ar", "ranlib", "uname")))
    project.write({"CMakeLists.txt": CMAKE})
    # nvcc and g++ both end by assembling.
    project.script("as", f'echo >> {project.base}/assembled; exec {require("as")} "$@"')
    run = f'cmake -B b -G "{generator}"; cmake --build b; b/host | grep -x "64 $PWD"'
    first = rebuild(run)
    (project.base / "assembled").unlink()
    second = rebuild(run)
    assert (outcome(first), outcome(second)) == ((0, 2, 256), (2, 2, 256))
    assert second["resources"] == first["resources"]
    assert second["cached"]
    # Only for the library that gpuci preloads.
    assert (project.base / "assembled").read_text() == "\n"


@pytest.mark.parametrize(
    ("command", "arch"),
    [
        ("nvcc -arch=sm_80 -c k.cu", "sm_80"),
        extended("nvcc -arch=sm_80 -MMD -MF k.d -c k.cu", "sm_80"),
        extended("nvcc -arch=sm_80 --threads=0 -DWHERE=0 k.cu host.cpp -o app", "sm_80"),
        extended("hipcc --offload-arch=gfx90a -include hip/hip_runtime.h -c k.cu", "gfx90a"),
    ],
)
def test_a_changed_or_shadowed_header_is_noticed(project, compilers, rebuild, command, arch):
    def again():
        return outcome(rebuild(f"{command} -isystem first -isystem second", arch))

    assert (again(), again()) == ((0, 1, 256), (1, 1, 256))
    project.write({"second/size.h": "#define SIZE 32\n"})
    assert again() == (0, 1, 128)
    project.write({"first/size.h": "#define SIZE 16\n"})
    assert again() == (0, 1, 64)


@pytest.mark.extended
def test_a_header_that_the_build_rewrites_between_two_equal_compiles(project, cuda_home, rebuild):
    host = 'g++ -MMD -isystem "$PWD/second" -DWHERE=\\"\\" -c "$PWD/host.cpp"; g++ host.o; ./a.out'
    rewrite = "echo '#define SIZE 8' > second/size.h"
    run = f"nvcc -arch=sm_80 -Isecond -c k.cu; {host}; {rewrite}; {host}; grep -c host.cpp host.d"
    for cached in (0, 3):
        job = rebuild(run)
        assert (job["cached_compiles"], job["output"].split()) == (cached, ["64", "8", "1"])


@pytest.mark.extended
def test_variables_and_linked_libraries_count(project, cuda_home, rebuild):
    project.add_tools(require("ar"))
    main = '#include <stdio.h>\nint n();\nint main() { printf("%d", n()); }'
    project.write({"main.cu": KERNEL + main})
    library = 'echo "int n() { return $N; }" > n.cpp; g++ -c n.cpp; ar rcD libn.a n.o'
    run = f"{library}; nvcc -arch=sm_80 -Isecond main.cu -L. -ln; ./a.out"
    jobs = [rebuild(run, env={"N": n}) for n in "112"]
    assert [(job["cached_compiles"], job["output"]) for job in jobs] == [
        (0, "1"),
        (2, "1"),
        (0, "2"),
    ]
    project.write({"first/size.h": "#define SIZE 16\n"})
    job = rebuild(run, env={"N": "2", "NVCC_PREPEND_FLAGS": "-Ifirst"})
    assert job["resources"][0]["shared_bytes"] == 64


@pytest.mark.extended
def test_what_a_compile_prints_and_writes_is_the_same_each_time(project, cuda_home, rebuild):
    project.add_tools(require("mkdir"), require("ls"))
    project.write({"warn.cu": "__global__ void w() { int unused; }"})
    run = """mkdir kept; nvcc -arch=sm_80 -Isecond -c k.cu --keep --keep-dir kept; ls kept/k.ptx
        nvcc -arch=sm_80 -Xptxas -v -c warn.cu
        g++ -Isecond -DWHERE=0 -fstack-usage -c host.cpp; ls host.su"""
    first, second = rebuild(run), rebuild(run)
    assert (second["cached_compiles"], second["compiles"]) == (1, 3)
    assert second["output"] == first["output"]
    assert "ptxas info" in second["output"]
    assert second["diagnostics"][0]["file"] == "warn.cu"
    assert rebuild(run, "sm_80", "--no-cache")["cached_compiles"] == 0


@pytest.mark.extended
def test_on_a_distant_machine_with_the_oldest_python(project, nvcc, sshd):
    project.write({"k.cu": KERNEL, "size.h": "#define SIZE 64"})
    builds = {"name": "p", "run": 'nvcc -arch="$GPUCI_ARCH" -I"$PWD" -MD -c "$PWD/k.cu"'}
    target = sshd.target(python=python38(), nvcc=str(nvcc))
    project.write({"gpuci.yml": {"builds": builds, "targets": target}})
    project.commit()
    project.build("-a", "80", "-t", "remote")
    job = project.build("-a", "80", "-t", "remote", "--base", "main").job
    assert (job["status"], outcome(job)) == ("pass", (1, 1, 256))
    assert job["base"]["resources"] == job["resources"]


@pytest.mark.parametrize("victim", ["client", extended("server")])
def test_two_runs_at_once_keep_apart_and_leave_nothing(project, cuda_home, victim):
    builds = {"name": "p", "run": 'echo "$PWD" $PPID >> "$PIDS"; sleep "$NAP"', "archs": 80}
    project.write({"gpuci.yml": {"builds": builds}})
    project.env["NAP"] = "600"
    first = project.start("build")
    _, step = wait_until(lambda: project.pid_file.exists() and project.pid_file.read_text().split())
    project.env["NAP"] = "0"
    project.build()
    server = Path(f"/proc/{step}/stat").read_text().rpartition(")")[2].split()[1]
    os.kill(first.pid if victim == "client" else int(server), signal.SIGKILL)
    project.finish(first)
    wait_until(lambda: not project.leftovers())
    project.build()
    held, other, again = project.pid_file.read_text().split()[::2]
    assert held == again != other


@pytest.mark.extended
@pytest.mark.parametrize(
    "command",
    [
        "INCLUDES=-DN=$n nvcc -arch=sm_80 -c n.cu",
        'echo "-DN=$n" > options; INCLUDES=@options nvcc -arch=sm_80 -c n.cu',
    ],
)
def test_a_variable_of_nvccs_profile_that_changes_in_the_build(
    project, cuda_home, rebuild, command
):
    project.add_tools(require("unlink"))
    project.write({"n.cu": KERNEL.replace("#include <size.h>", "#define SIZE N")})
    job = rebuild(f"for n in 64 32; do {command}; unlink n.o; done")
    assert [each["shared_bytes"] for each in job["resources"]] == [256, 128]


@pytest.mark.extended
def test_inputs_that_no_tool_lists_and_a_joined_option(project, cuda_home, rebuild):
    project.write({"main.c": "int n(void);\nint main(void) { return n(); }"})
    run = """nvcc -arch=sm_80 -Isecond -c k.cu
        nvcc -arch=sm_80 -Isecond -rdc=true -dlink k.cu -o linked.o
        gcc -MMD -MFrules -c main.c; grep -c main.c rules
        echo "int n(void) { return $N; }" | gcc main.c -x c -; ./a.out || echo $?"""
    jobs = [rebuild(run, env={"N": n}) for n in "34"]
    assert [job["output"].split() for job in jobs] == [["1", "3"], ["1", "4"]]
    assert [job["cached_compiles"] for job in jobs] == [0, 2]


@pytest.mark.extended
def test_what_ptxas_says_unasked_stays_in_the_output(project, cuda_home, rebuild):
    source = """
        __global__ void k(float* p, unsigned long long tile) {
          asm("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1,1,1,0,0;"
              : "+f"(p[0]), "+f"(p[1]), "+f"(p[2]), "+f"(p[3]) : "l"(tile));
        }
    """
    project.write({"w.cu": source})
    command = "nvcc -arch=sm_90a -cubin w.cu -maxrregcount=64"
    output = rebuild(command, "sm_90a")["output"]
    assert output
    assert output == rebuild(f"LD_PRELOAD= {command}", "sm_90a")["output"]
    assert "Used" in rebuild(f'{command} -Xptxas "-O3 -v"', "sm_90a")["output"]
