"""The build cache. A stale hit would be a wrong answer, so most of these change something."""

import os
import random
import re
import shutil
import subprocess
import time

import pytest

from support.marks import extended
from support.project import PASSING

PRINTS = '#include "outer.h"\nint main() { printf("%d", VALUE); }'
SIZED = """#include "outer.h"
    __global__ void k(char* p) {
      __shared__ char s[VALUE * 1024];
      s[threadIdx.x] = *p;
      __syncthreads();
      *p = s[p[1]];
    }
"""


class Subject:
    """A file whose result shows the VALUE that it was built with."""

    def __init__(self, project, kind, target=None):
        self.project, self._kind = project, kind
        self.file = "src/a.hip" if kind == "hipcc" else "src/a.cu"
        self._config = {"targets": [target] if target else []}
        project.write(
            {self.file: PRINTS if kind == "cpu" else SIZED, "src/outer.h": "#include <d/v.h>"}
        )
        project.write({"second/d/v.h": "#define VALUE 1"})
        self.configure()

    def configure(self, *flags, **more):
        kernels = {"files": self.file, "flags": ["-Ifirst", "-Isecond", *flags]}
        self.project.write({"gpuci.yml": self._config | {"kernels": kernels, **more}})

    def result(self, *arguments, **options):
        if self._kind == "cpu":
            job = self.project.test(*arguments, **options).job
        else:
            job = self.project.build("-a", "90,gfx942", *arguments, **options).job
        assert job["status"] == "pass", job
        value = job["output"] if self._kind == "cpu" else job["resources"][0]["shared_bytes"] >> 10
        return int(value), "hit" if job["cached"] else "miss"


@pytest.fixture(params=["cpu", "nvcc", extended("cpu over ssh"), extended("hipcc")])
def each_kind(request, project):
    if request.param in ("nvcc", "hipcc"):
        request.getfixturevalue("compilers" if request.param == "hipcc" else "cuda_home")
    target = request.getfixturevalue("sshd").target() if "ssh" in request.param else None
    return Subject(project, request.param.split()[0], target)


@pytest.fixture
def subject(project):
    return Subject(project, "cpu")


@pytest.fixture
def unoptimised_runtime(project):
    """For tests that must build the cpu runtime again. Optimising it is most of that."""
    unoptimised = 'case "$*" in */runtime.cpp*) set -- "$@" -O0;; esac'
    project.script("g++", f'{unoptimised}; exec {shutil.which("g++")} "$@"')


@pytest.fixture
def quick_runtime(project):
    """A g++ that compiles the cpu runtime once. After that it only lists the runtime's inputs."""
    gxx, cp, kept = shutil.which("g++"), shutil.which("cp"), project.base / "runtime.o"
    body = f"""
        case "$*" in */runtime.cpp*) ;; *) exec {gxx} "$@";; esac
        for output; do :; done
        if [ -e {kept} ]; then
          {gxx} "$@" -E && {cp} {kept} "$output"
        else
          {gxx} "$@" -O0 && {cp} "$output" {kept}
        fi
    """
    project.script("g++", body)


def entries(project):
    return [path for path in (project.base / "cache/builds").rglob("*") if path.is_file()]


def test_every_change_to_what_it_reads_is_a_miss(project, each_kind):
    subject, header = each_kind, project.path / "second/d/v.h"
    # Unique to this test, since the tests share a cache.
    project.write({"src/outer.h": f"#include <d/v.h> // {project.path}"})
    time.sleep(2)  # old enough for the cache to go by its stat
    assert [subject.result(), subject.result()] == [(1, "miss"), (1, "hit")]

    status = header.stat()
    header.write_text("#define VALUE 2")
    os.utime(header, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert subject.result() == (2, "miss")

    project.write({"first/d/v.h": "#define VALUE 3"})
    assert subject.result() == (3, "miss")
    shutil.rmtree(project.path / "first")
    project.write({"src/unrelated.h": "", "second/d/unrelated.h": ""})
    assert subject.result() == (2, "hit")


@pytest.mark.extended
@pytest.mark.parametrize("kind", ["cpu", "nvcc", "hipcc"])
def test_a_header_that_only_device_code_includes(project, compilers, kind):
    subject = Subject(project, kind)
    on_device = "#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)"
    header = f'#include <d/v.h>\n{on_device}\n#include "odd $#.h"\n#endif\n// {project.path}'
    project.write({"src/outer.h": header, "src/odd $#.h": ""})
    assert [subject.result()[1], subject.result()[1]] == ["miss", "hit"]
    project.write({"src/odd $#.h": "// changed"})
    assert subject.result()[1] == "miss"


def test_headers_that_were_looked_for_and_absent(project, subject):
    optional = '#if __has_include("local.h")\n#define VALUE 5\n#else\n#include "d/v.h"\n#endif'
    project.write({"src/outer.h": optional, "first/keep": ""})
    assert subject.result()[0] == 1
    project.write({"src/d/v.h": "#define VALUE 4"})
    assert subject.result()[0] == 4
    project.write({"first/local.h": ""})
    assert subject.result()[0] == 5
    project.write({"first/float.h": "#error this shadows a system header"})
    assert project.test().job["status"] == "build_error"


@pytest.mark.extended
def test_headers_that_a_macro_names(project, subject):
    header = "#if __has_include(OPTIONAL)\n#define VALUE 5\n#else\n#include USUAL\n#endif"
    project.write({"src/outer.h": f'#define OPTIONAL "local.h"\n{header}'})
    subject.configure("-DUSUAL='\"d/v.h\"'")
    assert subject.result()[0] == 1
    project.write({"src/d/v.h": "#define VALUE 4"})
    assert subject.result()[0] == 4
    project.write({"src/local.h": ""})
    assert subject.result()[0] == 5


@pytest.mark.extended
def test_a_system_folder_behind_a_link_that_moves(project, subject):
    project.write(
        {"src/outer.h": "#include <w.h>", "1/w.h": "#define VALUE 1", "2/w.h": "#define VALUE 2"}
    )
    current = project.path / "current"
    subject.configure(f"-isystem {current}")
    for version in (1, 2):
        current.unlink(missing_ok=True)
        current.symlink_to(str(version))
        assert subject.result()[0] == version


@pytest.mark.extended
def test_amds_device_libraries_count(project, compilers, hipcc):
    bitcode = shutil.copytree(hipcc.parent.parent / "bitcode", project.base / "bitcode")
    subject = Subject(project, "hipcc")
    subject.configure(hipcc_flags="-Werror")
    project.env["ROCM_PATH"] = str(project.bin)
    project.script(
        "bin/hipcc", hipcc.read_text().replace(str(hipcc.parent.parent / "bitcode"), str(bitcode))
    )
    assert [subject.result(), subject.result()] == [(1, "miss"), (1, "hit")]
    (bitcode / "ocml.bc").write_text("damaged")
    assert project.build("-a", "gfx942").job["status"] == "build_error"


@pytest.mark.extended
def test_a_flag_a_variable_or_the_compiler(project, subject, quick_runtime):
    project.write({"src/outer.h": "#ifndef VALUE\n#include <w.h>\n#endif"})
    project.write({"six/w.h": "#define VALUE 6", "seven/w.h": "#define VALUE 7"})
    for value, folder in ((6, "six"), (7, "seven")):
        project.env["CPLUS_INCLUDE_PATH"] = str(project.path / folder)
        assert subject.result() == (value, "miss")
    subject.configure("-DVALUE=8")
    assert subject.result() == (8, "miss")
    subject.configure()
    # The wrapper stays the same, and only what it passes on changes.
    project.env["CXX"] = str(project.script("wrapper", 'exec g++ -DVALUE=$CHOSEN "$@"'))
    for value in (9, 10):
        project.env["CHOSEN"] = str(value)
        assert subject.result() == (value, "miss")


@pytest.mark.extended
def test_a_library_that_changes_or_is_shadowed(project, subject):
    def library(folder, value, mode):
        (project.path / folder).mkdir(exist_ok=True)
        project.write({"v.c": f"int value(void) {{ return {value}; }}"})
        build = f"gcc -c v.c && ar {mode} {folder}/libv.a v.o"
        subprocess.run(build, shell=True, cwd=project.path, check=True)

    project.write({"src/outer.h": 'extern "C" int value();\n#define VALUE value()'})
    subject.configure("-Lnear", "-Lfar", "-lv")
    for folder, value, mode in (
        ("far", 1, "rcs"),
        ("far", 2, "rcs"),
        ("near", 3, "rcsT"),
        ("near", 4, "rcsT"),
    ):
        library(folder, value, mode)
        assert subject.result()[0] == value
    shutil.rmtree(project.path / "near")
    assert subject.result() == (2, "hit")


@pytest.mark.extended
def test_a_hit_compiles_nothing_and_a_run_is_never_cached(project, gpu, nvcc):
    calls = project.base / "calls"
    project.script("counting/bin/nvcc", f'echo "$@" >> {calls}; exec {nvcc} "$@"')
    project.env["CUDA_HOME"] = str(project.bin / "counting")
    project.write({"bare.cu": "__global__ void k(float* d, int n) {}", "main.cu": PASSING})
    project.test()
    first, launches = calls.read_text(), len(gpu.calls())
    assert [job["cached"] for job in project.test().jobs.values()] == [True, True]
    assert len(gpu.calls()) == 2 * launches
    # `build` shares what `test` compiled.
    assert project.build("main.cu", "-a", "90").job["cached"]
    later = calls.read_text().removeprefix(first).splitlines()
    assert all(line.endswith(("--version", "/dev/null")) for line in later)


@pytest.mark.extended
def test_architectures_share_one_build_of_the_cpu_runtime(project):
    builds = project.base / "builds"
    noting = f'case "$*" in */runtime.cpp*) echo >> {builds}; set -- "$@" -O0;; esac'
    project.env["CXX"] = str(project.script("noting", f'{noting}; exec g++ "$@"'))
    source = """
        int main() {
          cudaDeviceProp device;
          cudaGetDeviceProperties(&device, 0);
          printf("%d.%d %zu", device.major, device.minor, device.sharedMemPerMultiprocessor >> 10);
        }
    """
    project.write({"a.cu": source})
    outputs = [project.test("--arch", arch).job["output"] for arch in ("sm_75", "sm_90")]
    assert outputs == ["7.5 64", "9.0 228"]
    assert builds.read_text() == "\n"


@pytest.mark.extended
def test_what_cannot_be_repeated_is_not_kept(project, subject):
    project.write({"second/d/v.h": "#define VALUE (int)sizeof __TIME__"})
    assert [subject.result(), subject.result()] == [(9, "miss")] * 2
    project.write({"second/d/v.h": "#define VALUE (int)sizeof STAMP // not __DATE__"})
    subject.configure("-DSTAMP=__TIME__")
    assert [subject.result(), subject.result()] == [(9, "miss")] * 2
    subject.configure("-DSTAMP=1")
    assert [subject.result(), subject.result()] == [(4, "miss"), (4, "hit")]


@pytest.mark.extended
def test_a_header_edited_during_the_build_is_not_trusted(project, subject, quick_runtime):
    header = project.path / "second/d/v.h"
    edit = f'case "$*" in *-c*.cpu.ii*) echo "#define VALUE 2" > {header};; esac'
    project.env["CXX"] = str(project.script("editing", f'{edit}; exec g++ "$@"'))
    assert [subject.result()[0], subject.result()[0]] == [1, 2]


@pytest.mark.extended
def test_damage_of_any_kind_is_a_miss(project, subject, quick_runtime):
    project.use_own_cache()
    subject.result()
    chance = random.Random(1)
    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: chance.randbytes(1) + data[1:-1] + b"?",
    ):
        for path in entries(project):
            # What a kill leaves, beside an entry that the disk has spoilt.
            path.with_name(".partial").write_bytes(path.read_bytes()[:100])
            path.write_bytes(damage(path.read_bytes()))
        assert [subject.result(), subject.result()] == [(1, "miss"), (1, "hit")]


@pytest.mark.extended
@pytest.mark.parametrize("trouble", ["no room", "not a folder"])
def test_a_cache_that_cannot_be_written_costs_only_time(project, subject, quick_runtime, trouble):
    project.use_own_cache()
    builds = project.base / "cache/builds"
    if trouble == "not a folder":
        builds.rmdir()
        builds.write_text("")
    elif subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "none", builds]).returncode:
        pytest.skip("only root can make a small disk")
    try:
        assert [subject.result(), subject.result()] == [(1, "miss")] * 2
        assert not [path for path in entries(project) if path.name.startswith(".")]
    finally:
        if builds.is_mount():
            subprocess.run(["umount", builds], check=True)


@pytest.mark.extended
def test_two_runs_at_once(project, subject, unoptimised_runtime):
    project.use_own_cache()
    # Neither compiles until both have missed.
    met = project.base / "met"
    meet = (
        f"echo $GPUCI_TEST_RUN >> {met}; until grep -q 0 {met} && grep -q 1 {met}; "
        "do sleep 0.05; done"
    )
    project.env["CXX"] = str(
        project.script("meeting", f'case "$*" in *" -c "*) {meet};; esac; exec g++ "$@"')
    )
    clients = []
    for number in "01":
        project.env["GPUCI_TEST_RUN"] = number
        clients.append(project.start("test", "-v"))
    assert ["| 1\n" in project.finish(client).stdout for client in clients] == [True, True]
    assert subject.result() == (1, "hit")
    # Whichever run's runtime was kept, it is the one that both linked.
    runtimes = [
        path
        for path in entries(project)
        if b"/runtime.cpp" in path.read_bytes()[32:].partition(b"\n")[0]
    ]
    assert runtimes
    for path in runtimes:
        path.unlink()
    assert subject.result() == (1, "hit")


def test_it_is_bounded_private_and_can_be_bypassed_and_cleared(project, subject, quick_runtime):
    project.use_own_cache()
    (project.base / "cache/builds").rmdir()
    assert (subject.result("--no-cache"), entries(project)) == ((1, "miss"), [])
    subject.result()
    assert (project.base / "cache/builds").stat().st_mode & 0o777 == 0o700
    assert subject.result("--no-cache") == (1, "miss")
    limit = sum(path.stat().st_size for path in entries(project)) * 3 // 2
    subject.configure(cache_size=limit)
    project.write({f"more/{n}.cu": f"int n = {n};\n{PASSING}" for n in range(6)})
    assert project.test("more").code == 0
    size = sum(path.stat().st_size for path in entries(project))
    assert limit / 2 < size <= limit
    number, unit = re.search(r"(\S+) (\w+) of builds", project.run("cache").stdout).groups()
    assert float(number) * {"KiB": 2**10, "MiB": 2**20}[unit] == pytest.approx(size, rel=1e-3)
    assert "local: removed" in project.run("cache", "--clear").stdout
    assert project.run("cache").stdout == "local: 0 B of builds and 0 B of uploaded files\n"
