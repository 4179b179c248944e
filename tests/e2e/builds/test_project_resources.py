"""The resources of the kernels in a project's own build."""

import subprocess

import pytest

from gpuci.builds.budget import breaches
from gpuci.compare.resources import broken_rules
from gpuci.config.budgets import ProjectBudget
from gpuci.recorder.built_files import TRIAL
from gpuci.results.model import BaseSide, JobResult, Resources
from gpuci.toolchains.resources import named
from support.components import require
from support.marks import extended

FIGURES = ("registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy_percent")
SPILLING = """
    __device__ __noinline__ float mix(const float* p) {
      float a[96];
      _Pragma("unroll") for (int i = 0; i < 96; ++i) a[i] = ((volatile const float*)p)[i];
      float sum = 0;
      _Pragma("unroll") for (int i = 96; i--;) sum = sum * ((volatile const float*)p)[i] + a[i];
      return sum;
    }
"""
CALLER = """
    __device__ float mix(const float*);
    __global__ void __launch_bounds__(1024) caller(float* p) { *p = mix(p); }
"""
TILED = """
    template <int N> __global__ void __launch_bounds__(128) tiled(float* p) {
      __shared__ float tile[N];
      tile[threadIdx.x] = p[threadIdx.x];
      __syncthreads();
      *p = tile[(int)p[1]];
    }
    template __global__ void tiled<TILE>(float*);
"""
MAIN = "__global__ void caller(float*);\nint main() { caller<<<1, 1>>>(nullptr); }\n"
HIP = "#include <hip/hip_runtime.h>\n"
CMAKE = """
    cmake_minimum_required(VERSION 3.20)
    project(p LANGUAGES CXX CUDA)
    add_custom_command(OUTPUT made.cu COMMAND ${CMAKE_COMMAND} -E copy
                       ${CMAKE_SOURCE_DIR}/tiled.in made.cu)
    add_library(made SHARED made.cu)
    target_compile_definitions(made PRIVATE TILE=256)
    add_library(parts STATIC mix.cu)
    add_executable(app caller.cu main.cu)
    target_link_libraries(app parts)
    set_target_properties(parts app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
    string(APPEND CMAKE_CUDA_FLAGS " -maxrregcount=32")
"""


def figures(job):
    assert job["status"] == "pass", (job["message"], job.get("output"))
    return {each["kernel"]: [each.get(key) for key in FIGURES] for each in job["resources"]}


def build(project, run, *arguments, arch="sm_80", **keys):
    project.write({"gpuci.yml": {"builds": {"name": "p", "run": run, **keys}}})
    return project.build("-a", arch, *arguments)


def test_cmake_gives_the_figures_that_the_same_files_give_alone(project, cuda_toolkit):
    project.env["CUDA_HOME"] = str(cuda_toolkit)
    project.add_tools(*map(require, ("cmake", "ninja", "ar", "ranlib", "uname")))
    files = {"tiled.in": TILED, "mix.cu": SPILLING, "caller.cu": CALLER, "main.cu": MAIN}
    project.write({"CMakeLists.txt": CMAKE, "tiled.cu": TILED, **files})
    flags = ["-maxrregcount=32", "-DTILE=256"]
    linked = {"files": "caller.cu", "sources": "mix.cu", "flags": [*flags, "-rdc=true"]}
    builds = {"name": "p", "run": "cmake -B b -G Ninja && cmake --build b -j 4"}
    kernels = [linked, {"files": "tiled.cu", "flags": flags}]
    project.write({"gpuci.yml": {"builds": builds, "kernels": kernels}})
    outcome = project.build("-a", "80")
    jobs = outcome.jobs
    assert figures(jobs["p"]) == figures(jobs["caller.cu"]) | figures(jobs["tiled.cu"])
    assert figures(jobs["p"])["caller"][1] > 0
    assert [each["file"] for each in jobs["p"]["resources"]] == ["caller.cu", "b/made.cu"]
    assert jobs["p"]["device_code"] == ["b/app", "b/libmade.so", "b/libparts.a"]
    assert "ptxas info" not in jobs["p"]["output"]
    assert "b/made.cu" in outcome.stdout
    assert project.leftovers() == []


@pytest.mark.parametrize(
    ("flags", "run"),
    [
        extended("", "cat mix.cu caller.cu > all.cu; $CC -c all.cu"),
        extended("", "cat mix.cu caller.cu > all.cu; $CC $OTHER all.cu main.cu -o app"),
        extended("RDC", "$CC caller.cu mix.cu main.cu -o app"),
        extended("RDC", "$CC $OTHER -c caller.cu mix.cu main.cu; $CC $OTHER $LINK *.o -o app"),
        extended("RDC", "$CC -c caller.cu; $CC -c mix.cu; ar rc libk.a *.o"),
    ],
)
@pytest.mark.parametrize("arch", ["sm_90", "gfx90a"])
def test_each_way_to_call_a_compiler(project, compilers, arch, flags, run):
    project.add_tools(require("ar"))
    if arch == "sm_90":
        command, start = "nvcc -gencode arch=compute_90,code=sm_90", ""
        env = {"OTHER": "-gencode arch=compute_80,code=sm_80 -t 2", "LINK": ""}
        flags = [flags.replace("RDC", "-rdc=true"), "-maxrregcount=32"]
    else:
        command, start = "hipcc --offload-arch=gfx90a", HIP
        env = {"OTHER": "--offload-arch=gfx908", "LINK": "--hip-link"}
        flags = [flags.replace("RDC", "-fgpu-rdc"), "-O3"]
    files = {"mix.cu": SPILLING, "caller.cu": CALLER, "main.cu": MAIN}
    files["alone.cu"] = CALLER if flags[0] else SPILLING + CALLER
    project.write({name: start + text for name, text in files.items()})
    alone = {"files": "alone.cu", "sources": ["mix.cu"] if flags[0] else []}
    builds = {"name": "p", "run": run, "env": {"CC": " ".join([command, *flags]), **env}}
    kernels = {**alone, "flags": [*filter(None, flags)]}
    project.write({"gpuci.yml": {"builds": builds, "kernels": kernels}})
    jobs = project.build("-a", arch).jobs
    assert figures(jobs["p"]) == figures(jobs["alone.cu"])
    assert figures(jobs["p"])["caller"][0]
    assert "VGPRs" not in jobs["p"].get("output", "")


def test_a_compiler_at_a_fixed_path_with_its_own_architecture(project, cuda_home, nvcc):
    project.write({"a/k.cu": TILED, "b/k.cu": TILED, "options": '-DTILE=512 "-arch=sm_35"'})
    compile_it = f"{nvcc} -c a/k.cu -o a.o -DTILE=128 -arch=native"
    run = f"{compile_it} & {nvcc} -c b/k.cu -o b.o --options-file options; wait $!"
    job = build(project, run, replace_archs=True).job
    assert job["status"] == "pass", job
    found = [(each["file"], each["kernel"], each["shared_bytes"]) for each in job["resources"]]
    assert found == [("a/k.cu", "tiled<128>", 512), ("b/k.cu", "tiled<512>", 2048)]


@pytest.mark.extended
def test_replacing_architectures_keeps_a_variant_and_works_for_hip(project, compilers):
    project.write({"k.cu": TILED, "k.hip": HIP + TILED})
    both = "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=sm_90a"
    run = f"""case $GPUCI_ARCH in
      sm_*) nvcc -DTILE=128 {both} -c k.cu;;
      *) hipcc -DTILE=128 --offload-arch=gfx908 -c k.hip;;
    esac"""
    legs = build(project, run, arch="sm_90a,sm_80,gfx942", replace_archs=True).legs
    assert [figures(job)["tiled<128>"][3] for job in legs.values()] == [512] * 3


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("true", "the build compiled no kernel for sm_80"),
        extended("nvcc -DTILE=1 -arch=sm_75 -c k.cu", "k.o holds no code for sm_80, only for"),
        extended(
            "$NVCC -c k.cu; nvcc -DTILE=2 -arch=sm_75 -shared -Xcompiler -fPIC k.cu -o libk.so",
            "libk.so holds no code for sm_80",
        ),
        extended("nvcc -DTILE=1 -arch=compute_80 -c k.cu; : > k.o", "compiled no kernel for sm_80"),
    ],
)
def test_a_build_with_no_code_for_the_architecture_fails(project, cuda_home, run, message):
    project.write({"k.cu": TILED})
    job = build(project, run, env={"NVCC": "nvcc -DTILE=1 -arch=sm_80"}).job
    assert job["status"] == "fail"
    assert message in job["message"]


@pytest.mark.extended
def test_a_kernel_that_the_link_drops_counts_only_if_an_object_has_it(project, cuda_home):
    bodies = "".join(f"__global__ void {k}(float* p) {{ *p = 1; }}\n" for k in ("caller", "idle"))
    project.write({"k.cu": f"{bodies}{MAIN}"})
    nvcc = "nvcc -arch=sm_80 -rdc=true"
    assert list(figures(build(project, f"{nvcc} k.cu").job)) == ["caller"]
    kept = figures(build(project, f"{nvcc} -c k.cu; {nvcc} k.o").job)
    assert kept["idle"] == kept["caller"]


@pytest.mark.extended
def test_cmakes_hip_language_beside_code_for_the_other_vendor(project, compilers, hipcc):
    project.env["PATH"] += ":/usr/bin"
    rocm = hipcc.parents[1]
    flags = f"--rocm-path=/usr --rocm-device-lib-path={rocm}/bitcode -include {rocm}/shim.h"
    cmake = f"""
        cmake_minimum_required(VERSION 3.21)
        set(CMAKE_HIP_COMPILER {require("clang++-22")})
        set(CMAKE_HIP_COMPILER_ROCM_ROOT ${{CMAKE_SOURCE_DIR}}/rocm)
        set(CMAKE_HIP_FLAGS "{flags} -DTILE=32")
        project(p LANGUAGES HIP)
        add_library(k STATIC k.hip)
    """
    # Debian's own package of this name does not work with a newer clang.
    package = "add_library(hip-lang::device INTERFACE IMPORTED)"
    project.write({"rocm/lib/cmake/hip-lang/hip-lang-config.cmake": package})
    project.write({"CMakeLists.txt": cmake, "k.hip": HIP + TILED, "k.cu": TILED})
    run = """cmake -B b -DCMAKE_HIP_ARCHITECTURES=$GPUCI_ARCH; cmake --build b
        "$CUDA_HOME/bin/nvcc" -DTILE=1 -lib k.cu -o libcuda_too.a"""
    job = build(project, run, arch="gfx90a").job
    assert (figures(job)["tiled<32>"][3], job["device_code"]) == (128, ["b/libk.a"])


@pytest.mark.extended
def test_autoconfs_trials_are_not_the_projects_kernels(project, cuda_home):
    project.env["PATH"] += ":/usr/bin"
    trial = "AC_LANG_SOURCE([[__global__ void trial() {}]])"
    configure = f"""
        AC_INIT([p], [1])
        AC_LANG([C++])
        AC_PROG_CXX
        AC_LANG_CPLUSPLUS
        CXX=nvcc CXXFLAGS="-x cu -arch=sm_80"
        AC_COMPILE_IFELSE([{trial}], [], [AC_MSG_ERROR([no nvcc])])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
    """
    makefile = "k.o: k.cu\n\t@CXX@ @CXXFLAGS@ -DTILE=32 -c k.cu\n"
    project.write({"configure.ac": configure, "Makefile.in": makefile, "k.cu": TILED})
    job = build(project, f"{require('autoconf')} -Wall && ./configure -q && make").job
    assert list(figures(job)) == ["tiled<32>"]
    assert "is obsolete" in job["output"]
    assert "diagnostics" not in job


@pytest.mark.extended
def test_a_compile_that_gpuci_cannot_see_fails_its_budget(project, cuda_home):
    project.write({"k.cu": TILED})
    run = "nvcc -arch=sm_80 -c k.cu -DTILE=1; LD_PRELOAD= nvcc -arch=sm_80 -c k.cu -DTILE=2 -o x.o"
    job = build(project, run, budget={"registers": 255}).job
    assert job["status"] == "fail"
    assert job["message"].startswith("tiled<2> in x.o has a budget for registers, which is unknown")


def test_budgets(project, cuda_home):
    project.write({"src/k.cu": f"namespace n {{ {TILED} }}"})
    run = "nvcc -arch=sm_80 -DTILE=256 -c src/k.cu"
    tight, loose = {"shared_bytes": 1023}, {"shared_bytes": "1KiB"}
    over = "n::tiled<256> in src/k.cu uses 1024 bytes of shared memory, and its budget is 1023"
    for budget, message in [
        (tight, over),
        ([loose, {**tight, "kernels": "src/*"}], over),
        ([tight, {**loose, "kernels": "tiled"}], ""),
        ([tight, {"registers": 255, "kernels": "tiled<256>"}], over),
        ({**tight, "archs": "sm_90+"}, ""),
        ({**tight, "kernels": "!tiled"}, "it has a budget, but no kernel that the budget is for"),
        (
            {**loose, "kernels": "tile"},
            "`tile` has a budget, but no kernel or source has that name",
        ),
    ]:
        job = build(project, run, budget=budget).job
        assert (job["status"], job["message"]) == ("fail" if message else "pass", message)


@pytest.mark.parametrize("arch", ["sm_80", extended("gfx90a")])
def test_against_a_base(project, compilers, arch):
    is_amd = arch.startswith("gfx")
    command = "hipcc -O3 --offload-arch=gfx90a" if is_amd else "nvcc -arch=sm_80 -maxrregcount=32"
    start = HIP * is_amd

    def source(factor, mix):
        scale = f"__global__ void scale(float* p) {{ *p *= {factor}; }}\n"
        return {"a.cu": f"{start}{scale}{TILED}", "b.cu": f"{start}{mix}{CALLER}"}

    builds = {"name": "p", "run": f"{command} -DTILE=128 -c a.cu; {command} -c b.cu"}
    config = {"builds": builds, "regression": {"fail_on": "new_spill"}}
    small = "__device__ float mix(const float* p) { return p[1]; }"
    project.write({"gpuci.yml": config, **source(3, small)})
    project.commit()
    project.write(source(5, small))
    outcome = project.build("-a", arch, "--base", "main")
    assert outcome.job["status"] == "pass"
    assert "1 kernel with changed machine code" in outcome.stdout
    sides = outcome.job["resources"], outcome.job["base"]["resources"]
    changed = [new["kernel"] for new, old in zip(*sides, strict=True) if new["code"] != old["code"]]
    assert changed == ["scale"]

    # A kernel that moves to another file is still the same kernel.
    project.write({"a.cu": source(3, SPILLING)["b.cu"], "b.cu": source(3, small)["a.cu"]})
    builds["run"] = f"{command} -DTILE=128 -c b.cu; {command} -c a.cu"
    project.write({"gpuci.yml": config})
    if is_amd:  # which spills only if it must fit more waves
        bounded = "__attribute__((amdgpu_num_vgpr(32))) caller"
        text = source(3, SPILLING.replace("__noinline__", ""))["b.cu"]
        project.write({"a.cu": text.replace("caller", bounded)})
    job = project.build("-a", arch, "--base", "main").job
    assert job["status"] == "fail"
    assert job["message"].startswith("caller in a.cu spills")
    assert project.leftovers() == []


@pytest.mark.extended
def test_a_base_that_compiles_the_working_tree_is_an_error(project, cuda_home):
    project.write({"k.cu": TILED})
    build(project, f"nvcc -arch=sm_80 -DTILE=1 -c {project.path}/k.cu")
    project.commit()
    job = project.build("-a", "80", "--base", "main").job
    assert job["status"] == "error"
    assert "in the working tree" in job["message"]


BY_ARCH = """
    #if defined(__CUDA_ARCH_FEAT_SM90_ALL)
    #define TILE 1024
    #elif __CUDA_ARCH__ >= 900
    #define TILE 512
    #else
    #define TILE 64
    #endif
    __global__ void __launch_bounds__(TILE) k(float* p) {
      __shared__ float tile[TILE];
      tile[threadIdx.x] = *p;
      __syncthreads();
      *p = tile[(int)p[1]];
    }
    int main() { k<<<1, 1>>>(nullptr); }
"""


@pytest.mark.extended
@pytest.mark.parametrize("flags", ["-c", "-rdc=true"])
def test_one_command_for_several_architectures(project, cuda_home, flags):
    project.write({"k.cu": BY_ARCH})
    codes = " ".join(f"-gencode arch=compute_{n},code=sm_{n}" for n in ("80", "90a", "90"))
    legs = build(project, f"nvcc {flags} {codes} k.cu", arch="80,90").legs
    kernels = {leg: job["resources"][0] for leg, job in legs.items()}
    found = {leg: (each["shared_bytes"], each["block_size"]) for leg, each in kernels.items()}
    assert found == {"p sm_80": (256, 64), "p sm_90": (4096, 1024)}


@pytest.mark.extended
def test_a_link_for_another_architecture_gives_no_figures(project, cuda_home):
    project.write({"k.cu": BY_ARCH})
    job = build(project, "nvcc -rdc=true -arch=sm_80 k.cu -o $TMPDIR/app", arch="90").job
    assert job["message"].startswith("the build compiled no kernel for sm_90")


@pytest.mark.extended
def test_a_program_with_no_kernels_of_its_own_needs_no_machine_code(project, cuda_home):
    project.add_tools(require("ar"))
    project.write({"k.cu": TILED, "main.cu": "int main() { return cudaFree(0); }"})
    run = "nvcc -arch=sm_80 -DTILE=1 -lib k.cu -o libk.a; nvcc -arch=sm_80 main.cu"
    job = build(project, run).job
    assert (job["status"], job["device_code"]) == ("pass", ["libk.a"])


@pytest.mark.parametrize(
    ("folder", "is_trial"),
    [("3.25.1/CompilerIdCUDA", True), ("01_add.dir", False), ("1.2.scan.dir", False)],
)
def test_a_cmake_target_may_start_with_a_digit(folder, is_trial):
    assert bool(TRIAL.search(f"/p/build/CMakeFiles/{folder}/k.cu.o")) == is_trial


@pytest.mark.extended
def test_what_an_earlier_build_left_is_made_again(project, cuda_home, nvcc):
    project.add_tools(require("make"))
    rules = "all: 1.o 2.o\n1.o 2.o: %.o: k.cu\n\tnvcc -arch=sm_80 -DTILE=$* -c k.cu -o $@\n"
    project.write({"k.cu": TILED, "Makefile": rules})
    subprocess.run([nvcc, "-DTILE=2", "-c", "k.cu", "-o", "2.o"], cwd=project.path, check=True)
    written = (project.path / "2.o").stat().st_mtime_ns
    assert list(figures(build(project, "make").job)) == ["tiled<1>", "tiled<2>"]
    assert (project.path / "2.o").stat().st_mtime_ns == written


@pytest.mark.extended
def test_an_unseen_object_in_a_named_library_fails_its_budget(project, cuda_home):
    project.add_tools(require("ar"))
    project.write({"k.cu": TILED})
    run = "$NVCC -DTILE=1; LD_PRELOAD= $NVCC -DTILE=2 -o x.o; ar rc libk.a k.o x.o"
    keys = {"env": {"NVCC": "nvcc -arch=sm_80 -c k.cu"}, "device_code": "libk.a"}
    job = build(project, run, budget={"registers": 255}, **keys).job
    assert job["message"].startswith("tiled<2> in x.o has a budget for registers, which is unknown")
    assert not job.get("notes")


@pytest.mark.extended
def test_an_archived_kernel_does_not_take_the_figures_of_its_namesake(project, cuda_home):
    project.write({"k.cu": BY_ARCH, "other.cu": BY_ARCH.replace("TILE 64", "TILE 128")})
    job = build(
        project, "$NVCC -c other.cu; $NVCC k.cu", env={"NVCC": "nvcc -arch=sm_80 -rdc=true"}
    )
    found = {each["file"]: each["shared_bytes"] for each in job.job["resources"]}
    assert found == {"k.cu": 256, "other.cu": 512}


@pytest.mark.extended
def test_symbols_as_long_as_cutlasss(project, cuda_home):
    name = "T" * 2100
    kernel = TILED.replace("<int N>", "<class, int N>").replace("<TILE>", f"<{name}, TILE>")
    second = f"template __global__ void tiled<{name}, 256>(float*);"
    project.write({"k.cu": f"struct {name};\n{kernel}{second}"})
    budget = [{"spill_bytes": 0}, {"kernels": "tiled<*, 256>", "shared_bytes": 1023}]
    job = build(project, "nvcc -arch=sm_80 -DTILE=128 -c k.cu", budget=budget).job
    assert [each["shared_bytes"] for each in job["resources"]] == [512, 1024]
    assert "uses 1024 bytes of shared memory" in job["message"]


def test_a_budget_covers_each_overload():
    symbols = ["_Z4gemmIfLi1EEvPT_", "_Z4gemmIfLi2EEvPT_", "_Z4gemmIfLi2EEvPT_i"]
    kernels = named(Resources(kernel=symbol, registers=9) for symbol in symbols)
    budget = ProjectBudget(kernels=["gemm<float, *>"], registers=8)
    assert len([*breaches(kernels, [budget], "sm_80")]) == 3


def test_a_kernel_that_gains_an_overload_is_still_compared():
    def side(spills):
        return named(Resources(kernel=k, file="a.cu", spill_bytes=n) for k, n in spills.items())

    job = JobResult(id="build:p@local:sm_90", name="p", target="local", arch="sm_90")
    job.base = BaseSide(state="compared", resources=side({"_Z1kPi": 0}))
    job.resources = side({"_Z1kPf": 16, "_Z1kPi": 8})
    assert [*broken_rules(job, ["new_spill"])] == ["k(int*) in a.cu spills 8 bytes, up from 0"]


@pytest.mark.extended
def test_a_source_beside_the_project_keeps_its_relative_path(project, cuda_home):
    project.write({"../lib/k.cu": TILED})
    builds = {"name": "p", "run": "nvcc -arch=sm_80 -DTILE=1 -c ../lib/k.cu"}
    project.write({"gpuci.yml": {"builds": builds, "include": "../lib/k.cu"}})
    assert project.build("-a", "80").job["resources"][0]["file"] == "../lib/k.cu"


@pytest.mark.extended
def test_a_temporary_folder_with_a_space(project, cuda_home, tmp_path):
    (tmp_path / "t m").mkdir()
    project.env["TMPDIR"] = str(tmp_path / "t m")
    project.write({"k.cu": TILED})
    assert list(figures(build(project, "nvcc -arch=sm_80 -DTILE=1 -c k.cu").job)) == ["tiled<1>"]
    assert not (tmp_path / "t").exists()
    assert not any((tmp_path / "t m").iterdir())


@pytest.mark.extended
def test_static_kernels_that_share_a_name_in_amds_relocatable_code(project, compilers):
    for name, tile in (("a", 128), ("b", 64)):
        text = BY_ARCH.replace("TILE 64", f"TILE {tile}").replace("__global__", "static __global__")
        project.write({f"{name}.hip": HIP + text.replace("int main", f"void {name}")})
    run = "hipcc -O3 --offload-arch=gfx90a -fgpu-rdc -fPIC -shared a.hip b.hip -o libk.so"
    kernels = build(project, run, arch="gfx90a").job["resources"]
    assert [(x["file"], x["shared_bytes"]) for x in kernels] == [("a.hip", 512), ("b.hip", 512)]
    assert all(each["code"] for each in kernels)


def test_a_compiler_in_a_folder_that_is_gone_still_runs(project, cuda_home):
    project.add_tools(require("mkdir"), require("rmdir"))
    job = build(project, "mkdir gone; cd gone; rmdir ../gone; gcc --version").job
    assert job["output"].startswith("gcc")
