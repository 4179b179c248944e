"""What `gpuci init` proposes for each kind of project."""

import os
import subprocess
import textwrap

import pytest

from gpuci.config.load import parse_project
from gpuci.config.starter import starter_config
from gpuci.project.survey.proposal import propose

KERNEL = "__global__ void k() {}\n"
HIP_KERNEL = f"#include <hip/hip_runtime.h>\n{KERNEL}"
CMAKE = "project(p CXX CUDA)\nadd_library(p k.cu)\n"
CTEST = "enable_testing()\nadd_executable(t t.cpp)\nadd_test(NAME t COMMAND t)\n"
MAKE = "app: k.cu\n\tnvcc -o app k.cu\n"
EXTENSION = "from torch.utils.cpp_extension import CUDAExtension\n"
PYTEST = "def test_it():\n    pass\n"
JOBS = '-j "$GPUCI_CORES"'
NUMBER = '"${GPUCI_ARCH#sm_}"'


class Proposed:
    def __init__(self, folder, has_hipcc):
        self.proposal = propose(folder, has_hipcc)
        self.text = starter_config(self.proposal.config, {})
        self.config = parse_project(self.text.encode(), "gpuci.yml", folder).config
        self.builds, self.suites = self.config.builds, self.config.suites
        self.runs = [one_line(each.run) for each in self.builds]

    @property
    def run(self):
        (only,) = self.runs
        return only

    @property
    def suite(self):
        (only,) = self.suites
        return only


def one_line(script):
    return script.replace("\\\n  ", "").strip().replace("\n", "; ")


@pytest.fixture
def survey(tmp_path):
    def survey(files, has_hipcc=False):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            content = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            (tmp_path / name).write_bytes(content)
        return Proposed(tmp_path, has_hipcc)

    return survey


@pytest.fixture
def cmake(survey):
    return lambda text, more={}: survey({"CMakeLists.txt": text, "k.cu": KERNEL} | more)


@pytest.fixture
def make(survey):
    return lambda text, more={}: survey({"Makefile": text, "k.cu": KERNEL} | more)


def definitions(script):
    return [word[2:] for word in script.replace(";", "").split() if word.startswith("-D")]


def test_cmake_without_tests(cmake):
    found = cmake(CMAKE)
    assert found.run == f"cmake -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build {JOBS}"
    assert (found.config.archs, found.suites) == (["sm_80", "sm_90"], [])
    assert not found.builds[0].replace_archs
    assert "Guessed" not in found.text


def test_ctest_keeps_its_asserts(cmake):
    suite = cmake(CMAKE + CTEST).suite
    assert (suite.ctest, definitions(suite.setup)) == (["$GPUCI_PREFIX/build"], [])


def test_ctest_in_the_only_folder_that_enables_it(cmake):
    found = cmake(CMAKE + "add_subdirectory(checks)", {"checks/CMakeLists.txt": CTEST})
    assert found.suite.ctest == ["$GPUCI_PREFIX/build/checks"]


def test_test_programs_that_ctest_does_not_know(cmake, tmp_path):
    suite = cmake(CMAKE + "add_executable(unit_test t.cu)\nadd_executable(latest l.cu)").suite
    for name in ("unit_test", "app", "tests/a b", "libtest.so", "CMakeFiles/test.bin"):
        (path := tmp_path / "test-prefix/build" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
    env = os.environ | {"GPUCI_PREFIX": str(tmp_path / "test-prefix")}
    listed = subprocess.check_output(suite.items_from, shell=True, env=env, text=True)
    assert sorted(listed.splitlines()) == ["tests/a b", "unit_test"]


@pytest.mark.parametrize(
    ("start", "wanted"),
    [
        ('option(P_WITH_CUDA "Use CUDA (or not)" OFF)', ["P_WITH_CUDA=ON"]),
        ('OPTION (ENABLE_GPU\n  "text" # ON\n)', ["ENABLE_GPU=ON"]),
        ('set(USE_CUDA OFF CACHE BOOL "")', ["USE_CUDA=ON"]),
        ('option(USE_CUDA "" ${CUDA_FOUND})', ["USE_CUDA=ON"]),
        ("if(USE_CUDA)\nmessage(on)\nendif()", ["USE_CUDA=ON"]),
        ('set(API cpu CACHE STRING "")\nif(API STREQUAL "CUDA")\nendif()', ["API=CUDA"]),
        (
            'set(API a CACHE STRING "")\nset_property(CACHE API PROPERTY STRINGS a cuda)',
            ["API=cuda"],
        ),
        ("if(NOT DEFINED API)\nset(API omp)\nendif()\nif(API MATCHES cuda)\nendif()", ["API=cuda"]),
        ('option(USE_HIP "" ON)', ["USE_HIP=OFF"]),
        ("cmake_minimum_required(VERSION 2.8)", ["CMAKE_POLICY_VERSION_MINIMUM=3.5"]),
        ("cmake_minimum_required(VERSION 3.18)", []),
        ('option(USE_CUDA "" ON)', []),
        ('option(NO_CUDA "" OFF)\noption(CUDA_FAST_MATH "" OFF)\noption(STATIC_CUDA "" OFF)', []),
        ('# option(USE_CUDA "" OFF)\n#[[\noption(WITH_CUDA "" OFF)\n]]', []),
        ("set(HAVE_CUDA 1)\nif(HAVE_CUDA)\nmessage(on)\nendif()", []),
    ],
)
def test_cmake_options(cmake, start, wanted):
    assert definitions(cmake(f"{start}\n{CMAKE}").run)[1:] == wanted


def test_a_header_only_library_builds_what_uses_it(cmake):
    top = 'project(p CUDA)\noption(DOCS "" OFF)\noption(DEMOS "" OFF)\n'
    top += "function(add_demo name)\nadd_executable(${name} ${name}.cu)\nendfunction()\n"
    top += "if(DEMOS)\nadd_subdirectory(demos)\nendif()"
    found = cmake(top, {"demos/CMakeLists.txt": "add_executable(d d.cu)"})
    assert definitions(found.run)[1:] == ["DEMOS=ON"]
    assert "# Guessed that the kernels need DEMOS=ON." in found.text


@pytest.mark.parametrize(
    ("default", "kernels", "in_build", "in_suite"),
    [
        ("OFF", CMAKE, [], ["P_TESTS=ON"]),
        ("ON", CMAKE, ["P_TESTS=OFF"], []),
        ("${PROJECT_IS_TOP_LEVEL}", CMAKE, ["P_TESTS=OFF"], ["P_TESTS=ON"]),
        ("ON", "project(p CUDA)\n", [], []),
        ("OFF", "project(p CUDA)\n", ["P_TESTS=ON"], ["P_TESTS=ON"]),
    ],
)
def test_the_option_for_tests(cmake, default, kernels, in_build, in_suite):
    tests = CTEST.replace("t.cpp", "t.cu")
    found = cmake(f'{kernels}option(P_TESTS "" {default})\nif(P_TESTS)\n{tests}endif()')
    assert (definitions(found.run)[1:], definitions(found.suite.setup)) == (in_build, in_suite)


@pytest.mark.parametrize(
    ("line", "archs"),
    [
        ("set_target_properties(p PROPERTIES CUDA_ARCHITECTURES 35)", ["sm_80", "sm_90"]),
        ('set(CMAKE_CUDA_FLAGS "-gencode arch=compute_90a,code=sm_90a")', ["sm_90a"]),
        ("set(CMAKE_CUDA_ARCHITECTURES native)", ["sm_80", "sm_90"]),
        ("find_package(CUDA)", ["sm_80", "sm_90"]),
    ],
)
def test_cmake_with_its_own_architectures(cmake, line, archs):
    found = cmake(CMAKE + line)
    assert (found.builds[0].replace_archs, found.config.archs) == (True, archs)


def test_a_compiler_path_that_cmake_fixes_is_noted(cmake):
    line = "set(CMAKE_CUDA_COMPILER /usr/local/cuda/bin/nvcc)\n"
    assert "fixes the compiler's path" in cmake(line + CMAKE).text
    assert "fixes" not in cmake(f"if(NOT DEFINED ENV{{CUDACXX}})\n{line}endif()\n{CMAKE}").text


def test_what_cmake_requires_is_named(cmake):
    more = "find_package(Boost REQUIRED)\nfind_package(Threads REQUIRED)\nfind_package(MPI)"
    assert "# The build needs Boost.\n" in cmake(CMAKE + more).text


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("project(p HIP)", ['CMAKE_HIP_ARCHITECTURES="$GPUCI_ARCH"']),
        ("find_package(hip)", ["CMAKE_CXX_COMPILER=hipcc", 'GPU_TARGETS="$GPUCI_ARCH"']),
    ],
)
def test_cmake_with_hip(survey, text, wanted):
    found = survey({"CMakeLists.txt": text, "k.cpp": HIP_KERNEL})
    assert (definitions(found.run)[1:], found.config.archs) == (wanted, ["gfx90a", "gfx942"])


@pytest.mark.parametrize("has_hipcc", [True, False])
def test_both_vendors(survey, has_hipcc):
    text = 'option(USE_HIP "" OFF)\nif(USE_HIP)\nenable_language(HIP)\nendif()\n' + CMAKE + CTEST
    found = survey({"CMakeLists.txt": text, "k.cu": KERNEL}, has_hipcc)
    builds = {each.name: each.archs for each in found.builds}
    assert builds == {"cuda": ["sm_50+"]} | ({"hip": ["gfx900+"]} if has_hipcc else {})
    assert found.config.archs == ["sm_80", "gfx90a" if has_hipcc else "sm_90"]
    assert ("-DUSE_HIP=ON" in found.text, len(found.suites)) == (True, 1)


def test_an_old_build_folder_is_not_reused(cmake):
    assert "-B gpuci-build " in cmake(CMAKE, {"build/CMakeCache.txt": ""}).run


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MAKE, ""),
        (f"GPU=0\nifeq ($(GPU), 1)\nendif\n{MAKE}", "GPU=1"),
        (f"ifdef USE_CUDA\nendif\n{MAKE}", "USE_CUDA=1"),
        (f'API ?= omp\nifeq ("$(API)","cuda")\nendif\n{MAKE}', "API=cuda"),
        (f"GPU=1\nifeq ($(GPU), 1)\nendif\n{MAKE}", ""),
        (f"SM := $(shell nvidia-smi | cut -c 1)\nF = -arch=sm_$(SM)\n{MAKE}", f"SM={NUMBER}"),
        (f"F = -arch=${{ARCH}}\n{MAKE}", 'ARCH="$GPUCI_ARCH"'),
        (f"F = $(foreach sm,70 80,-arch=sm_$(sm))\n{MAKE}", ""),
        (f"NVCC = /usr/local/cuda-11.2/bin/nvcc\n{MAKE}", 'NVCC="$CUDA_HOME/bin/nvcc"'),
        (f"CUDA_HOME ?= /usr/local/cuda\n{MAKE}", ""),
        (f"help:\n\t@echo try make app\n{MAKE}", "app"),
        (f"cpu:\n\tcc c.c\nall: cpu app\n{MAKE}", "all"),
        (f"run: app\n\t./app\n{MAKE}", "app"),
        ("all: $(patsubst %.cu,%,$(wildcard *.cu))\n%: %.cu\n\tnvcc -o $@ $<\n", ""),
    ],
)
def test_make(make, text, words):
    found = make(text)
    assert (found.run, found.suites) == (f"make {JOBS} {words}".strip(), [])
    assert found.builds[0].replace_archs


@pytest.mark.parametrize(
    ("rules", "run"),
    [
        ("check: app\n\t./app --check\n", f"make {JOBS} check"),
        ("test: app\n\t@for t in $^; do ./$$t || exit 1; done\n", f"make {JOBS} test"),
        ("test: app\n\t$(MAKE) -C tests test\n", f"make {JOBS} test"),
        ("test: t.cu\n\tnvcc -o test src/t.cu\n", "./test"),
        ("test: t.cu\n\t/usr/local/cuda/bin/nvcc -o test t.cu\n", "./test"),
        ("test: t.cu\n\t$(CUDA)/bin/nvcc -o test t.cu\n", "./test"),
        ("tests: test_a\ntest_a: a.cu\n\tnvcc -o $@ $<\n", "./test_a"),
    ],
)
def test_a_make_target_counts_only_if_it_runs_something(make, rules, run):
    assert one_line(make(MAKE + rules).suite.run) == run


def test_make_through_includes_and_subfolders(make):
    more = {"src/Makefile": "include ../tools.mk\n" + MAKE, "tools.mk": "TOP = /usr/local/cuda"}
    assert make("all:\n\t$(MAKE) -C src\n", more).run == f'make {JOBS} TOP="$CUDA_HOME"'


AUTOTOOLS = {
    "configure.ac": """
        AC_ARG_ENABLE([rocm], [AS_HELP_STRING([--enable-rocm], [])])
        AC_ARG_ENABLE([rocm_extras], [])
        AC_ARG_WITH([rocm], [AS_HELP_STRING([--with-rocm=DIR], [])])
        AC_ARG_WITH([rocm-arch], [])
        dnl AC_ARG_ENABLE([hip])
        AC_CHECK_TOOL([HIPCC], [hipcc])
        """,
    "Makefile.am": "TESTS = t",
    "k.hip": KERNEL,
}
CONFIGURE = '--enable-rocm --with-rocm="$ROCM_PATH" --with-rocm-arch="$GPUCI_ARCH"'


@pytest.mark.parametrize(
    ("more", "start"),
    [
        ({}, "autoreconf -fi; ./configure"),
        ({"autogen.sh": "aclocal"}, "sh autogen.sh; ./configure"),
        ({"autogen.sh": "aclocal\n./configure"}, "autoreconf -fi; ./configure"),
        ({"configure": ""}, "sh configure"),
    ],
)
def test_autotools(survey, more, start):
    found = survey(AUTOTOOLS | more)
    assert found.run.startswith(f"{start} {CONFIGURE}; make {JOBS}")
    assert ("AUTOMAKE=:" in found.run) == ("configure" in more)
    assert found.suite.run.endswith("check")


def test_a_pytorch_extension_comes_before_its_cmake_and_docs(survey):
    files = {"setup.py": EXTENSION, "CMakeLists.txt": CMAKE, "k.cu": KERNEL}
    found = survey(files | {"docs/Makefile": "html:", "test/ops/test_k.py": PYTEST})
    assert (found.run, found.suite.pytest[0]) == ("python3 setup.py build_ext", "test")
    assert (found.builds[0].replace_archs, found.config.archs) == (False, ["sm_80"])


@pytest.mark.parametrize(
    ("more", "start"),
    [("", "cmake -B"), ("find_package(Torch REQUIRED)", "python3 -m pip install")],
)
def test_a_setup_py_that_drives_cmake(cmake, more, start):
    assert cmake(CMAKE + more, {"setup.py": 'run(["cmake", "."])'}).run.startswith(start)


@pytest.mark.parametrize(
    ("files", "places"),
    [
        ({"tests/a/test_a.py": PYTEST, "tests/b_test.py": PYTEST}, ["tests"]),
        ({"test.py": PYTEST, "examples/test_a.py": PYTEST, "test_data.py": ""}, ["test.py"]),
        ({"qa/a.py": "", "pyproject.toml": "[tool.pytest.ini_options]\ntestpaths=['qa']"}, ["qa"]),
        ({"qa/a.py": "", "pytest.ini": "[pytest]\ntestpaths =\n  qa\n  gone"}, ["qa"]),
        ({"my tests/test_a.py": PYTEST, "pyproject.toml": "[broken"}, ["my tests/test_a.py"]),
    ],
)
def test_pytest_alone(survey, files, places):
    found = survey(files)
    assert (found.suite.pytest, found.builds) == (places, [])


def test_lone_kernels_beside_a_makefile_for_docs_and_a_vendored_project(survey):
    files = {"a/k.cu": '#include "lib/util.h"', "include/lib/util.h": "", "Makefile": "html:"}
    found = survey(files | {"third_party/x/CMakeLists.txt": CMAKE, "third_party/x/k.cu": KERNEL})
    (entry,) = found.config.kernels
    assert (entry.files, entry.flags) == (["**/*.cu", "!third_party/**"], ["-Iinclude"])
    assert found.builds == []


@pytest.mark.parametrize("folder", ["gpu", "my code: #1", "it's $HOME", "-x", "données"])
@pytest.mark.parametrize(("name", "text"), [("Makefile", MAKE), ("CMakeLists.txt", CMAKE)])
def test_a_project_in_a_subfolder(survey, tmp_path, folder, name, text):
    found = survey({f"{folder}/{name}": text, f"{folder}/k.cu": KERNEL, "Makefile": "docs:"})
    stubs = 'make() { ls "$PWD"; }; cmake() { [ "$1" != -S ] || ls "$2"; }\n'
    script = stubs + found.builds[0].run
    assert subprocess.check_output(["sh", "-ec", script], cwd=tmp_path).split()[-1] == b"k.cu"


def test_many_small_projects(survey):
    files = {f"{each}/{name}": MAKE for each in "abcde" for name in ("Makefile", "k.cu")}
    found = survey(files)
    assert ([each.name for each in found.builds], found.config.archs) == ([*"abc"], ["sm_80"])
    assert "# Still to add: d/Makefile, e/Makefile\n" in found.text


def test_ignored_files_do_not_count(survey):
    found = survey({".gitignore": "out/", "out/CMakeLists.txt": CMAKE, "out/k.cu": KERNEL})
    assert found.proposal.found == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: b"# \xe9t\xe9\n" + text.encode(),
    ],
    ids=["bom", "crlf", "latin-1"],
)
def test_files_as_other_editors_save_them(cmake, save):
    text = f'option(USE_CUDA "" OFF)\n{CMAKE}{CTEST}'
    assert cmake(save(text)).text == cmake(text).text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", f'{CMAKE}add_subdirectory(.)\nendif()\nelse()\n)set()\noption()\nif("'),
        ("CMakeLists.txt", f"{CMAKE}add_subdirectory(..)\ninclude(/dev/zero)\nset(CACHE)"),
        ("Makefile", f"include Makefile pipe /dev/zero\nA = $(A) $(A) $(A)\nall: all $(A)\n{MAKE}"),
    ],
)
def test_broken_build_files(survey, tmp_path, name, text):
    os.mkfifo(tmp_path / "pipe")
    assert len(survey({name: text, "k.cu": KERNEL}).builds) == 1


@pytest.mark.parametrize(
    ("condition", "is_set"), [("USE_CUDA", True), ("WITH_EXTRA", False), ("A STREQUAL b", False)]
)
def test_a_choice_that_cmake_may_not_reach_is_only_a_comment(survey, condition, is_set):
    options = 'option(USE_CUDA "" OFF)\noption(WITH_EXTRA "" OFF)\n'
    top = f"{CMAKE}{options}if({condition})\ninclude(extra)\nendif()"
    extra = 'set(API cpu CACHE STRING "")\nif(API STREQUAL "cuda")\nendif()'
    proposed = survey({"CMakeLists.txt": top, "extra.cmake": extra, "k.cu": KERNEL})
    assert ("-DAPI=cuda" in proposed.run) == is_set
    assert ("may also need API=cuda" in proposed.text) != is_set


@pytest.mark.parametrize("folder", ["inc dir", "it's"])
def test_a_guessed_folder_of_headers_stays_one_flag(survey, folder):
    proposed = survey({"src/k.cu": f'#include "h.h"\n{KERNEL}', f"{folder}/h.h": ""})
    assert proposed.config.kernels[0].flags == [f"-I{folder}"]
