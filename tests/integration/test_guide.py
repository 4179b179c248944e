"""The guide's pages that need nvcc, sshd or a stand-in GPU. The rest are in tests/e2e."""

import getpass
import shutil
import subprocess

import pytest

from support.guide import Reader
from support.standin import H100, fake_smi

# `make test` covers these features in quicker tests.
pytestmark = pytest.mark.extended


@pytest.fixture
def reader(project, nvcc):
    project.env["CUDA_HOME"] = str(nvcc.parent.parent)
    return Reader(project)


@pytest.fixture
def plug_in_gpu(project, standin_runtime):
    """The guide's configs have no flags for the stand-in, so the linker finds it by CUDA's name."""
    library = project.base / "lib/libcudart_static.a"
    library.parent.mkdir()
    subprocess.run([shutil.which("ar"), "rcs", library, standin_runtime], check=True)

    def plug_in():
        fake_smi(project, H100)
        project.env["NVCC_PREPEND_FLAGS"] = f"-L{library.parent}"

    return plug_in


def test_pull_request(reader):
    reader.follow("pull-request.md")


def test_ssh(reader, plug_in_gpu, request):
    plug_in_gpu()
    sshd = request.getfixturevalue("sshd")  # It takes the variables that are set when it starts.
    sshd.configure_client(
        f"Host gpu.example.com\n HostName 127.0.0.1\n Port {sshd.port}\n"
        f" User {getpass.getuser()}\n IdentityFile {sshd.key}"
    )
    reader.follow("ssh.md")
    assert sshd.logins() == 2


def test_slowdown(reader, project, plug_in_gpu):
    def slow_the_head_down():
        plug_in_gpu()
        project.write({"gpuci.yml": {"kernels": {"files": "*.cu", "env": {}}}})
        project.git("add", "gpuci.yml")
        project.git("commit", "--quiet", "--message", "Add a config")
        slower = {"STANDIN_KERNEL_MS": "0.275"}
        project.write({"gpuci.yml": {"kernels": {"files": "*.cu", "env": slower}}})

    reader.follow("slowdown.md", before={"gpuci test --base main": slow_the_head_down})
