"""Which flags a kernel file takes from compile_commands.json."""

import json
import shlex

import pytest

from gpuci import limits
from gpuci.config.load import load_project
from gpuci.engine import api
from gpuci.errors import GpuciError
from gpuci.jobs.select_targets import CPU
from gpuci.jobs.selection import Selection

FILE = "compile_commands.json"
USED = f"it has flags from {FILE} (`compile_commands: false` leaves them out)"


@pytest.fixture
def plan(project, monkeypatch):
    monkeypatch.chdir(project.path)
    project.write(dict.fromkeys(["src/a.cu", "src/b.cu", "src/io.cpp", "a.hip", "inc/x.h"], ""))

    def planned(entries=None, file="src/a.cu", at=FILE, **config):
        project.write({"gpuci.yml": {"nvcc_flags": [], "hipcc_flags": [], **config}})
        if entries is not None:
            text = entries if isinstance(entries, bytes) else json.dumps(entries).encode()
            project.write({at: text.replace(b"ROOT", bytes(project.path))})
        selection = Selection(names=[file], targets=[CPU])
        return api.plan(load_project(None), "test", selection).jobs[0]

    return planned


def entry(command, file="src/a.cu", root="ROOT"):
    command = f"{command} -c {root}/{file} -o a.o"
    return {"directory": f"{root}/build", "file": f"{root}/{file}", "command": command}


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (
            "ccache /usr/local/cuda/bin/nvcc -forward-unknown-to-host-compiler -DA=1 -IROOT/inc -O2"
            " -isystem=/usr/local/cuda-12.4/include -isystem /opt/mpi/include -G -g -std=c++20"
            " --generate-code=arch=compute_52,code=[sm_52] -ccbin=g++-9 -Werror all-warnings"
            " -DNDEBUG -MD -MT a.o -MF a.d -x cu -Xcompiler=-fPIC,-Wall,-fopenmp -dc",
            "-DA=1 -Iinc -isystem /opt/mpi/include -std=c++20 -rdc=true -Xcompiler=-fopenmp",
        ),
        ("nvcc -I ../inc,gen -DA,B -U C -std=c++14", "-Iinc -Ibuild/gen -DA -DB -UC"),
        ("nvcc -include ../inc/x.h --pre-include y.h", "-include inc/x.h -include y.h"),
        (
            "nvcc --maxrregcount 32 -use_fast_math -Xptxas -v,-dlcm=ca --extended-lambda",
            "--maxrregcount=32 -use_fast_math -Xptxas=-dlcm=ca --extended-lambda",
        ),
        (
            "clang++ -xcuda --cuda-gpu-arch=sm_70 --cuda-path=/c -std=gnu++2a -iquote ../inc"
            " '-DP=a, b' -ffast-math -fgpu-rdc -Wall",
            r"-std=c++20 -Iinc '-DP=a\, b' --use_fast_math --extended-lambda"
            " --expt-relaxed-constexpr -rdc=true",
        ),
        (r'nvcc "-IROOT/my inc" -DS=\"hi\"', """'-Imy inc' '-DS="hi"'"""),
    ],
)
def test_what_is_taken(plan, command, flags):
    job = plan([entry(command)])
    assert (job.flags, job.notes) == (shlex.split(flags), [USED])


def test_hip_as_cmake_writes_it(plan):
    command = (
        "/opt/rocm/llvm/bin/clang++ -D__HIP_ROCclr__=1 -isystem /opt/rocm/include -DP=a,b -O3"
        " -std=gnu++17 --offload-arch=gfx906 -munsafe-fp-atomics -fPIC -x hip"
    )
    job = plan([entry(command, "a.hip")], "a.hip")
    assert job.flags == ["-D__HIP_ROCclr__=1", "-DP=a,b", "-std=gnu++17", "-munsafe-fp-atomics"]
    job = plan([entry(command)])
    assert (job.flags, job.notes) == ([], [f"{FILE} has src/a.cu only as hip. Set `language: hip`"])


@pytest.mark.parametrize("root", ["ROOT", "/ci/work/project", "ROOT-other"])
def test_any_checkouts_paths_lead_to_this_one(plan, project, root):
    project.write({"build/inc.rsp": f"-I{root}/inc".replace("ROOT", str(project.path))})
    (project.base / "project-other/inc").mkdir(parents=True)
    command = f"""nvcc --options-file inc.rsp @{root}/build/inc.rsp '-DD="{root}/data"'"""
    stale = entry("nvcc -DSTALE", "old/src/a.cu", root)
    job = plan([stale, entry(command, root=root), entry("nvcc", "src/b.cu", root)])
    assert job.flags == ["-Iinc", "-Iinc", f'-DD="{project.path}/data"']


def test_a_folder_beside_the_project_is_relative_so_that_it_travels(plan, project):
    (project.base / "cutlass").mkdir()
    assert plan([entry(f"nvcc -I{project.base}/cutlass")]).flags == ["-I../cutlass"]


@pytest.mark.parametrize(("directory", "up"), [(".", "../"), ("..", ""), (".", "")])
def test_arguments_and_a_relative_directory(plan, directory, up):
    listed = {"directory": directory, "file": f"{up}src/a.cu", "arguments": ["nvcc", f"-I{up}inc"]}
    assert plan([listed], at=f"build/{FILE}").flags == ["-Iinc"]


def test_each_source_has_its_own_flags_and_the_config_wins(plan):
    entries = [
        entry("nvcc -DA=1 -DB=1 -std=c++20 -maxrregcount=32"),
        entry("g++ -DIO -fopenmp", "src/io.cpp"),
    ]
    flags = ["-DA=2", "-std=c++17", "--maxrregcount", "64"]
    sources = ["src/io.cpp", "src/b.cu"]
    job = plan(entries, kernels={"files": "src/a.cu", "sources": sources, "flags": flags})
    assert job.flags == job.flags_of("src/b.cu") == [*flags, "-DB=1", "-Xcompiler=-fopenmp"]
    assert job.flags_of("src/io.cpp") == [*flags, "-DIO", "-Xcompiler=-fopenmp"]


def test_a_file_that_is_listed_several_times(plan):
    inner = entry("gcc -E -D__CUDA_ARCH__=520")
    job = plan([inner, entry("nvcc -DA -g"), entry("nvcc -DA -O3 -DNDEBUG")])
    assert (job.flags, job.notes) == (["-DA"], [USED])
    job = plan([entry("nvcc -DA"), entry("nvcc -DB")])
    assert job.flags == ["-DA"]
    assert "several sets of flags for src/a.cu" in job.notes[1]


def test_a_file_of_options_that_is_gone(plan):
    job = plan([entry("nvcc -DA --options-file gone.rsp")])
    assert job.flags == ["-DA"]
    assert "is out of date: some flags were in gone.rsp" in job.notes[1]


def test_where_it_is_looked_for(plan):
    assert plan().notes == ()
    assert plan([entry("nvcc -DOUT")], at=f"out/{FILE}").flags == []
    assert plan([entry("nvcc -DBUILD")], at=f"build/{FILE}").flags == ["-DBUILD"]
    assert plan([entry("nvcc -DTOP")]).flags == ["-DTOP"]
    assert plan(file="src/b.cu").notes == []
    assert plan(compile_commands="out").flags == ["-DOUT"]
    assert plan(compile_commands=f"out/{FILE}").flags == ["-DOUT"]
    assert plan(compile_commands=False).flags == []
    with pytest.raises(GpuciError, match=r"gpuci.yml:\d: compile_commands: there is no absent"):
        plan(compile_commands="absent")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_an_editor_saves_it(plan, encoding):
    text = json.dumps([entry("nvcc -DA", root="/ci")], indent=1).replace("\n", "\r\n")
    assert plan(text.encode(encoding)).flags == ["-DA"]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "it is not JSON"),
        (b"[" * 100_000, "it is not JSON"),
        (b"{}", "it is not a list"),
        (b'[{"file": "a.cu", "arguments": [1]}]', "entry 1 needs"),
        (b" " * 200_001, "it is larger than"),
    ],
    ids=range(5),
)
def test_a_bad_file_stops_only_a_config_that_names_it(plan, monkeypatch, content, why):
    monkeypatch.setattr(limits, "COMPILE_COMMANDS_BYTES", 200_000)
    (note,) = plan(content).notes
    assert note.startswith(f"{FILE} cannot be read: {why}")
    with pytest.raises(GpuciError, match=why):
        plan(compile_commands=FILE)
