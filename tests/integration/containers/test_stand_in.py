"""The stand-in toolkit in a real container."""

import pytest

from support.podman import IMAGE, Podman

PROGRAM = """\
    __global__ void fill(int* to) { to[threadIdx.x] = 1; }
    int main() { int* to; cudaMalloc(&to, 4); fill<<<1, 2>>>(to); }
"""


@pytest.fixture(scope="module")
def podman():
    with Podman() as engine:
        yield engine


def run(project, sshd, podman, mounts):
    sshd.login_script.write_text(podman.login)
    container = {"image": IMAGE, "engine": "podman", "pull": "never", "mounts": mounts}
    project.write({"a.cu": PROGRAM})
    suite = {"setup": "nvcc a.cu -o /installed", "run": "/installed", "toolkit": "stand-in"}
    project.suites(suite, targets=[sshd.target(device="cpu", container=container)])
    return project.run_suites().job


def test_with_a_compiler_and_python(project, sshd, podman):
    job = run(project, sshd, podman, ["/usr:/usr:ro", "/etc/alternatives:/etc/alternatives:ro"])
    assert [(each["file"], each["line"]) for each in job["findings"]] == [("a.cu", 1)]
    assert podman.leftovers() == []


def test_an_image_that_lacks_one_is_told_so(project, sshd, podman):
    job = run(project, sshd, podman, [])
    assert "no C++ compiler" in job["message"]
    compiler = podman.script("g++", "echo 'g++ 12'")
    job = run(project, sshd, podman, [f"{compiler}:/usr/local/bin/g++:ro"])
    assert "needs Python 3.8 or newer in the image" in job["message"]
