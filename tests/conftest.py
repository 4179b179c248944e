import contextlib
import fcntl
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from gpuci.providers.cuda_wheels import lay_out
from gpuci.worker.processes import usable_cores
from support import components
from support.hipcc import make_hipcc
from support.project import ProjectFolder
from support.sshd import Sshd
from support.standin import StandInGpu, build_runtime
from support.warm import WarmPython

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")

# All the tests in these files and folders of tests/integration need a service.
SERVICES = "action/test_act.py action/test_rentals.py browser clouds containers kubernetes slurm"


def pytest_itemcollected(item):
    integration = components.REPOSITORY / "tests/integration"
    if any(item.path.is_relative_to(integration / name) for name in SERVICES.split()):
        item.add_marker(pytest.mark.extended)


def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests mostly wait."""
    return usable_cores() + 2


@pytest.fixture(scope="session", autouse=True)
def shared_between_projects(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    whole_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    ProjectFolder.shared = whole_run / "shared"
    (ProjectFolder.shared / "builds").mkdir(parents=True, exist_ok=True)


@pytest.fixture(scope="session", autouse=True)
def warm_python():
    if os.environ.get("GPUCI_TEST_COLD"):
        yield
        return
    # pytest's own folder may be too deep for a socket's name.
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(WarmPython(f"{folder}/socket")) as ProjectFolder.warm_python,
    ):
        yield


def made_once(name, make):
    """Gives `make` a folder. Its path is in the build cache's keys, so all workers share it."""
    folder = ProjectFolder.shared / name
    folder.mkdir(exist_ok=True)
    with (folder / "made").open("a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        record.seek(0)
        if not (made := record.read()):
            record.write(made := str(make(folder)))
    return Path(made)


@pytest.fixture
def project(tmp_path):
    components.require("g++")
    folder = ProjectFolder(tmp_path)
    yield folder
    folder.stop_clients()


@pytest.fixture
def sshd(project, tmp_path):
    with Sshd(tmp_path / "sshd", project) as server:
        yield server


@pytest.fixture(scope="session")
def nvcc():
    return components.nvcc()


@pytest.fixture(scope="session")
def hipcc():
    return made_once("rocm", make_hipcc)


@pytest.fixture
def cuda_home(project, nvcc):
    project.env["CUDA_HOME"] = str(nvcc.parent.parent)


@pytest.fixture(scope="session")
def cuda_toolkit(nvcc):
    """The wheels as the `cuda` extra presents them. CMake and -lcuda need this CUDA_HOME."""
    return made_once("cuda", lambda folder: lay_out(nvcc.parents[1], folder) or folder)


@pytest.fixture
def torch_python(project):
    """The `python` and `pytest` of an environment with PyTorch's CPU wheel."""
    project.env["PATH"] = f"{components.torch_environment()}/bin:{project.env['PATH']}"


@pytest.fixture
def compilers(project, cuda_home, hipcc):
    """Both vendors' compilers. Prefer `cuda_home`, which needs no system packages."""
    project.env["ROCM_PATH"] = str(hipcc.parent.parent)


@pytest.fixture(scope="session")
def standin_runtime(nvcc):
    return made_once("standin", partial(build_runtime, nvcc))


@pytest.fixture
def gpu(project, nvcc, standin_runtime):
    """Real nvcc, with stand-ins for nvidia-smi and the CUDA runtime."""
    return StandInGpu(project, nvcc, standin_runtime)


@pytest.fixture
def real_gpu(tmp_path):
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs a real NVIDIA GPU")
    folder = ProjectFolder(tmp_path)
    folder.env = {**os.environ, "GPUCI_CACHE_DIR": folder.env["GPUCI_CACHE_DIR"]}
    if not shutil.which("nvcc"):
        folder.env["CUDA_HOME"] = str(components.nvcc().parent.parent)
    return folder


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Tests many files in one run, on every core."""
    components.require("g++")

    def run(files, *arguments):
        folder = ProjectFolder(tmp_path_factory.mktemp("batch"))
        folder.write(files)
        return folder.test("-t", "cpu", *arguments)

    return run
