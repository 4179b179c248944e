"""What nvcc plainly refuses is a build error on the cpu target, and what it accepts is not."""

import re
import subprocess
from pathlib import Path

import pytest

from gpuci.shipped import PACKAGE
from gpuci.target_tools.cuda_to_cpu.dialect import Dialect
from gpuci.target_tools.cxx.tokens import Refused, Source
from gpuci.target_tools.nvcc_rules.refusals import check
from support.nvcc_oracle import joined, refusals

CUDA = Dialect(800, device_lambdas=False, relaxed_constexpr=False, relocatable=False)
HIP = Dialect(0, device_lambdas=True, relaxed_constexpr=True, relocatable=True)
FLAGS = ["--extended-lambda", "--expt-relaxed-constexpr", "-rdc=true"]
CXX20 = ["-std=c++20", "--expt-relaxed-constexpr"]
MESSAGES = {}
REVERSE = "#include <algorithm>\n__global__ void k(int* p) { std::reverse(p, p + 4); }\n"
# The device runs none of these constructors and destructors.
HOST_STRUCTORS = """
    struct A { int a; A(int b) : a(b) {} A(const A& b) : a(b.a) {} ~A() {} };
    struct B { int b; B() {} };
    __global__ void k(A a) { static B b; __shared__ B c; b.b = c.b = a.a; }
    int main() { k<<<1, 1>>>(A(1)); return cudaDeviceSynchronize(); }
"""


def read_programs(name):
    text = (Path(__file__).with_name("refusals") / f"{name}.txt").read_text()
    cases = re.findall(r"(?m)^=== (\w+)(?:: (.*))?\n((?:.+\n)+)", text)
    assert len(cases) == text.count("\n===")
    MESSAGES.update((name, message) for name, message, _ in cases if message)
    return {name: program for name, _, program in cases}


FOUND_BY_NAME, FOUND_LATER, VALID, VALID_WITH_FLAGS = map(
    read_programs, ("found_by_name", "found_later", "valid", "valid_with_flags")
)


@pytest.fixture(scope="module")
def complaint():
    """The front end's error for a program with no macros. The headers are preprocessed once."""
    native = PACKAGE / "native"
    command = ["g++", "-E", "-D__CUDACC__", "-DGPUCI_CPU", f"-I{native}/cpu/include"]
    command += [f"-I{native}/include", "-include", "gpuci_cpu/prelude.h", "-x", "c++", "/dev/null"]
    headers = subprocess.check_output(command, text=True)

    def first_error(program, dialect=CUDA):
        source = Source(f'{headers}# 1 "k.cu"\n{program}\n')
        try:
            check(source, source, dialect)
        except Refused as error:
            return str(error)
        return None

    return first_error


@pytest.mark.extended
def test_nvcc_refuses_every_mistake_and_nothing_else(nvcc, tmp_path):
    wrong = FOUND_BY_NAME | FOUND_LATER
    assert set(refusals(nvcc, tmp_path, wrong | VALID | {"structors": HOST_STRUCTORS})) == set(
        wrong
    )
    assert refusals(nvcc, tmp_path, VALID_WITH_FLAGS, FLAGS) == {}


@pytest.mark.parametrize("name", FOUND_BY_NAME)
def test_the_front_end_names_the_mistake_and_its_line(complaint, name):
    program, message = FOUND_BY_NAME[name], MESSAGES[name]
    error = complaint(program) or ""
    assert error.startswith(f"k.cu:{len(program.splitlines())}: error: ")
    assert message in error


@pytest.mark.parametrize("name", VALID)
def test_the_front_end_accepts_what_only_resembles_a_mistake(complaint, name):
    assert complaint(VALID[name]) is None


@pytest.fixture(scope="module")
def outcome(batch):
    files = {
        f"{name}.cu": f"{source}\nint main() {{ {'run();' if 'void run()' in source else ''} }}"
        for name, source in FOUND_LATER.items()
    }
    files |= {
        "valid.cu": joined(VALID) + "int main() {}",
        "flags.cu": joined(VALID_WITH_FLAGS) + "int main() {}",
        "by_name.cu": FOUND_BY_NAME["launch_host"] + "\nint main() {}",
        "bare.cu": "int f() { return 1; }\ntemplate <int> __global__ void k(int* p) { *p = f(); }",
        "pointer.cu": "void f() {}\nint main() { auto p = f; p<<<1, 1>>>(); }",
        "before_gap.cu": "cudaArray_t a; int n;\n__global__ void k() { n++; }\nint main() {}",
        "by_arch.cu": "int f() { return 1; }\n__global__ void k() {\n"
        "#ifdef __CUDA_ARCH__\nf();\n#endif\n}\nint main() {}",
        "macro_by_arch.cu": "#ifdef __CUDA_ARCH__\n#define BOTH __host__ __device__\n#else\n"
        "#define BOTH\n#endif\nBOTH int f() { return 1; }\n__global__ void k() { f(); }\n"
        "int main() { k<<<f(), 1>>>(); }",
        "structors.cu": HOST_STRUCTORS,
        "reverse.cu": REVERSE + "int main() {}",
        "constant.cu": "__constant__ int c[20000];\nint main() {}",
        "macro.hip": "void f() {}\nint main() { hipLaunchKernelGGL(f, 1, 1, 0, 0); }",
    }
    launch = {"kernel": "k<1>", "grid": 1, "block": 1, "args": {"p": {"size": 1}}}
    entries = [{"files": "flags.cu", "flags": FLAGS}, {"files": "bare.cu", "launches": [launch]}]
    entries.append({"files": "reverse.cu", "flags": CXX20})
    return batch({**files, "gpuci.yml": {"kernels": [".", *entries]}})


@pytest.mark.extended
@pytest.mark.parametrize("name", FOUND_LATER)
def test_the_compiler_or_the_runtime_names_the_mistake(outcome, name):
    job = outcome.jobs[f"{name}.cu"]
    assert job["status"] == "build_error", job
    assert job["message"].startswith(f"{name}.cu:1:")
    assert MESSAGES[name] in job["message"]


@pytest.mark.extended
@pytest.mark.parametrize(
    "place",
    ["by_name.cu:2", "bare.cu:2", "pointer.cu:2", "before_gap.cu:2", "by_arch.cu:4", "macro.hip:2"],
)
def test_a_refusal_is_a_build_error(outcome, place):
    job = outcome.jobs[place.partition(":")[0]]
    assert (job["status"], job["message"].partition(": error: ")[0]) == ("build_error", place)


@pytest.mark.extended
def test_too_much_constant_memory(outcome):
    """ptxas names no line or symbol for this, so it cannot join the programs that nvcc is given."""
    job = outcome.jobs["constant.cu"]
    assert job["status"] == "build_error"
    assert re.match(r"constant\.cu:1:.*must fit in 65,536 bytes", job["message"])


@pytest.mark.extended
def test_the_flags_that_are_advised_for_an_algorithm_are_those_that_help(complaint, nvcc, tmp_path):
    relaxed, cxx20 = CUDA._replace(relaxed_constexpr=True), CUDA._replace(since_cxx20=True)
    assert complaint(REVERSE).endswith("It needs -std=c++20 and --expt-relaxed-constexpr")
    assert complaint(REVERSE, relaxed).endswith("It needs -std=c++20")
    assert complaint(REVERSE, cxx20).endswith("It needs --expt-relaxed-constexpr")
    assert refusals(nvcc, tmp_path, {"reverse": REVERSE}, FLAGS)
    assert not refusals(nvcc, tmp_path, {"reverse": REVERSE}, CXX20)


def test_an_intrinsic_needs_its_architecture(complaint):
    program = "__global__ void k(int* p) { *p = __reduce_add_sync(~0u, *p); }"
    assert complaint(program) is None
    assert "needs sm_80" in complaint(program, CUDA._replace(arch=750))


@pytest.mark.extended
@pytest.mark.parametrize(
    "name", ["valid.cu", "flags.cu", "macro_by_arch.cu", "structors.cu", "reverse.cu"]
)
def test_valid_programs_pass(outcome, name):
    assert outcome.jobs[name]["status"] == "pass", outcome.jobs[name]


@pytest.mark.extended
def test_hip_is_refused_only_what_hipcc_refuses(complaint, hipcc, tmp_path):
    programs = FOUND_BY_NAME | VALID
    ours = {name: text for name, text in programs.items() if complaint(text, HIP)}
    assert {"launch_host", "host_calls_device", "device_calls_host", "returns_int"} <= set(ours)
    (tmp_path / "all.hip").write_text("#include <hip/hip_runtime.h>\n" + joined(ours))
    command = [hipcc, "--offload-arch=gfx90a", "-ferror-limit=0", "-fsyntax-only", "all.hip"]
    errors = "".join(
        subprocess.run([*command, side], cwd=tmp_path, capture_output=True, text=True).stderr
        for side in ("--offload-host-only", "--offload-device-only")
    )
    theirs = re.findall(r"(?m)^(\w+)\.cu:.* error: ", errors)
    # The C library declares __expf and does not define it, so that one is left to the linker.
    assert sorted(set(ours) - set(theirs)) == ["host_intrinsic"]
