"""NVIDIA's wheels, presented as an ordinary toolkit."""

import subprocess

import pytest

from gpuci.providers.cuda_wheels import lay_out
from support.components import REPOSITORY, require

DRIVER = """
    #include <cuda.h>
    #include <nvml.h>
    int main() { CUdeviceptr p; return cuMemAlloc(&p, 4) + cuStreamQuery(0) + nvmlInit(); }
"""


def dynamic_section(program):
    return subprocess.check_output([require("readelf"), "-d", program], text=True)


def test_programs_link_with_the_driver_and_find_the_libraries(project, cuda_toolkit):
    project.write({"a.cpp": DRIVER})
    flags = ["-cudart=shared", "-lcuda", "-lnvidia-ml", "--default-stream=per-thread"]
    subprocess.run([cuda_toolkit / "bin/nvcc", "a.cpp", *flags], cwd=project.path, check=True)
    section = dynamic_section(project.path / "a.out")
    assert "[libcuda.so.1]" in section
    assert "[libnvidia-ml.so.1]" in section
    assert f"[{cuda_toolkit}/bin/../lib]" in section


@pytest.mark.extended
def test_cmake_finds_the_toolkit(project, cuda_toolkit):
    cmake = require("cmake")
    lists = """
        cmake_minimum_required(VERSION 3.20)
        project(a CXX)
        find_package(CUDAToolkit REQUIRED)
        add_executable(a a.cpp)
        target_link_libraries(a CUDA::cudart CUDA::cuda_driver CUDA::nvml)
    """
    project.write({"a.cpp": DRIVER, "CMakeLists.txt": lists})
    for arguments in (["-B", "b", f"-DCUDAToolkit_ROOT={cuda_toolkit}"], ["--build", "b"]):
        subprocess.run([cmake, *arguments], cwd=project.path, check=True)
    found = (project.path / "b/CMakeCache.txt").read_text()
    assert f"CUDA_CUDART:FILEPATH={cuda_toolkit}/" in found
    assert "[libcuda.so.1]" in dynamic_section(project.path / "b/a")


def test_the_links_follow_the_wheels(tmp_path):
    wheels, toolkit = tmp_path / "cu13", tmp_path / "toolkit"
    for name in ("bin/nvcc.profile", "lib/libcublas.so.13", "lib/libcufft.so.12"):
        (wheels / name).parent.mkdir(parents=True, exist_ok=True)
        (wheels / name).touch()
    lay_out(wheels, toolkit)
    (wheels / "lib/libcublas.so.13").rename(wheels / "lib/libcublas.so.14")
    (wheels / "lib/libcufft.so.12").unlink()
    before = sorted(wheels.rglob("*"))
    lay_out(wheels, toolkit)
    links = {path.name: path.resolve().name for path in (toolkit / "lib64").iterdir()}
    assert links == dict.fromkeys(["libcublas.so", "libcublas.so.14"], "libcublas.so.14")
    assert sorted(wheels.rglob("*")) == before


@pytest.mark.parametrize(
    ("header", "extra"), [("cuda_runtime.h", "cuda"), ("cublas_v2.h", "cuda-libraries")]
)
def test_the_action_fetches_the_libraries_only_for_code_that_includes_one(project, header, extra):
    project.write({"a.cu": f"  #include <{header}>\n"})
    project.commit()
    project.script("uv", 'echo "$@"')
    project.add_tools(require("dirname"))
    env = {"GPUCI_COMMAND": "build", "GITHUB_WORKSPACE": str(project.path), "CUDA_HOME": "/absent"}
    command = ["/bin/sh", REPOSITORY / "scripts/install_for_action.sh", project.base / "env"]
    said = subprocess.check_output(command, env=project.env | env, text=True)
    assert said.split()[-1] == f"--extra={extra}"
