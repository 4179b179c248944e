"""SSH targets, against a real sshd."""

import asyncio
import getpass
import hashlib
import os

import pytest

from gpuci import limits
from gpuci.machine.upload import upload
from support import components
from support.project import PASSING
from support.sshd import Sshd, free_port, make_key
from support.standin import H100, fake_smi


def reaches(project, target):
    """Logs in and stops at the compiler, which is quick. Returns True, or else the error."""
    project.write({"gpuci.yml": {"targets": [target | {"cxx": "absent"}]}})
    outcome = project.run("check")
    assert outcome.code == 1
    return "ok    login" in outcome.stdout or outcome.stdout


def test_a_project_travels_and_runs_over_one_connection(project, sshd):
    project.write(
        {
            "app/gpuci.yml": {
                "targets": [sshd.target(python=components.python38())],
                "include": "also.bin",
                "kernels": [
                    "*.cu",
                    {
                        "files": "a.cu",
                        "flags": ["-I../include", "-DCHOSEN='\"chosen.h\"'"],
                        "data": "../data/n.txt",
                    },
                ],
            },
            "app/a.cu": (
                '#include <outer.h>\n#include CHOSEN\nint main() { printf("%d %d %c", INNER, '
                'PICK, fgetc(fopen("../data/n.txt", "r"))); }'
            ),
            "app/bare.cu": (
                "#ifdef __CUDA_ARCH__\n#endif\n__global__ void k(float* d, int n) { d[0] = 1; }"
            ),
            "app/broken.cu": "\n\nint main() { oops; }",
            "app/chosen.h": "#define PICK 2",
            "app/also.bin": "asked for",
            "app/.env": "SECRET=1",
            "include/outer.h": '#include "detail/inner.def"',
            "include/detail/inner.def": "#define INNER 1",
            "data/n.txt": "3",
        }
    )
    sshd.login_script.write_text("printf 'Welcome\\n{\"id\": 0} no newline'; echo warning >&2")
    outcome = project.test(cwd=project.path / "app")
    assert outcome.statuses == {"a.cu": "pass", "bare.cu": "pass", "broken.cu": "build_error"}
    assert outcome.jobs["a.cu"]["output"] == "1 2 3"
    assert outcome.jobs["broken.cu"]["message"].startswith("broken.cu:3:")
    assert outcome.result["targets"][0]["python"].startswith("3.8.")
    assert sshd.logins() == 1
    assert project.leftovers() == []
    stored = {path.read_bytes() for path in (sshd.folder / "cache/store").iterdir()}
    assert b"asked for" in stored
    assert b"SECRET=1" not in stored


def test_only_what_the_target_lacks_is_sent(project, sshd):
    project.write(
        {"gpuci.yml": {"targets": [sshd.target()], "kernels": {"files": "a.cu", "data": "d"}}}
    )
    project.write({"a.cu": PASSING, "d": os.urandom(700_000)})
    assert project.test().code == 0
    store = sshd.folder / "cache/store"
    before = {path: path.stat().st_ino for path in store.iterdir()}
    (damaged,) = (path for path in before if path.read_bytes() == PASSING.encode())
    damaged.write_text("int main() { return 1; }")
    assert project.test().code == 0
    assert [path for path in before if path.stat().st_ino != before[path]] == [damaged]


@pytest.mark.extended
def test_a_dead_target_hides_no_other_result(project, sshd):
    cloud = {"name": "cloud", "provider": "RunPod", "gpu": "NVIDIA RTX 4090"}
    project.write(
        {
            "gpuci.yml": {
                "targets": [sshd.target(name="dead", port=free_port()), cloud, sshd.target()]
            },
            "a.cu": PASSING,
        }
    )
    outcome = project.test()
    assert [job["status"] for job in outcome.result["jobs"]] == ["error", "error", "pass"]
    assert "Connection refused. Check `host` and `port`" in outcome.stdout
    assert "RUNPOD_API_KEY is not set" in outcome.stdout
    assert project.run("check", "-t", "dead").code == 1
    checked = project.run("check", "-t", "remote")
    assert (checked.code, checked.stdout.splitlines()[-1]) == (0, "  ok    kernel    built and ran")


def test_a_new_host_key_is_saved_and_a_changed_one_refused(project, sshd):
    assert reaches(project, sshd.target()) is True
    assert sshd.host_key.split()[1] in sshd.known_hosts.read_text()
    sshd.replace_host_key()
    assert (
        "has changed, so gpuci did not log in. "
        f"If it was replaced on purpose, run: ssh-keygen -R '[127.0.0.1]:{sshd.port}'"
        in reaches(project, sshd.target())
    )
    assert sshd.logins() == 1


def test_a_pinned_host_key(project, sshd):
    pinned = sshd.target(host_key=f"[127.0.0.1]:{sshd.port} {sshd.host_key}")
    assert reaches(project, pinned) is True
    assert not sshd.known_hosts.exists()
    sshd.replace_host_key()
    assert "is not the one in `host_key`" in reaches(project, pinned)


def test_a_stricter_ssh_config_is_not_loosened(project, sshd):
    sshd.configure_client("StrictHostKeyChecking yes")
    assert "ssh-keyscan" in reaches(project, sshd.target())


def host_block(alias, server, more=""):
    return (
        f"Host {alias}\n HostName 127.0.0.1\n Port {server.port}\n User {getpass.getuser()}\n"
        f" IdentityFile {server.key}\n {more}\n"
    )


def test_ssh_config_and_a_chain_of_proxy_jumps(project, sshd, tmp_path):
    with Sshd(tmp_path / "first", project) as first, Sshd(tmp_path / "second", project) as second:
        settings = (
            "ProxyJump first,second\n RequestTTY force\n RemoteCommand false\n ForwardAgent yes"
        )
        sshd.configure_client(
            host_block("box", sshd, settings)
            + host_block("first", first)
            + host_block("second", second)
        )
        project.write(
            {"gpuci.yml": "targets: [{name: box, host: box, device: cpu}]", "a.cu": PASSING}
        )
        assert project.test().job["status"] == "pass"
        assert [server.logins() for server in (first, second, sshd)] == [1, 1, 1]
        first.replace_host_key()
        assert f"host key of [127.0.0.1]:{first.port} has changed" in project.test().job["message"]


def test_login_troubles_name_their_fix(project, sshd, tmp_path):
    make_key(tmp_path / "stranger")
    assert "Permission denied (publickey). Check `user` and `key`" in reaches(
        project, sshd.target(key="../stranger")
    )
    assert "does not exist. Correct `key`" in reaches(project, sshd.target(key="~/absent"))
    assert "Install Python 3.8" in reaches(project, sshd.target(python="python-absent"))
    assert "is a public key" in reaches(project, sshd.target(key=f"{sshd.key}.pub"))
    sshd.key.chmod(0o644)
    assert "chmod 600" in reaches(project, sshd.target())


@pytest.mark.extended
@pytest.mark.parametrize("place", ["config", "CUDA_HOME", "PATH", "login PATH"])
def test_where_nvcc_is_looked_for(project, sshd, place):
    """Each place holds an nvcc that names it, and the places before `place` are empty."""
    order = ["config", "CUDA_HOME", "PATH", "login PATH"]
    for number in range(order.index(place), 4):
        project.script(f"{number}/bin/nvcc", f"echo 'release 1.0, V1.0.{number}'")
    folder = project.bin
    (project.base / ".profile").write_text(f"PATH={folder}/3/bin:{project.env['PATH']}")
    sshd.login_script.write_text(f"export CUDA_HOME={folder}/1 PATH={folder}/2/bin:$PATH")
    fake_smi(project, H100)
    target = sshd.target(device="gpu", gpu="H100") | (
        {"nvcc": f"{folder}/0/bin/nvcc"} if place == "config" else {}
    )
    project.write({"gpuci.yml": {"targets": [target]}})
    assert f"nvcc 1.0.{order.index(place)}\n" in project.run("check").stdout


@pytest.mark.extended
def test_kernels_are_timed_over_ssh(project, gpu, sshd):
    gpu.configure(targets=[sshd.target(device="gpu", gpu="h100")])
    project.write({"k.cu": "__global__ void k(float* data, int n) {}"})
    assert project.test().job["benchmarks"][0]["samples_ms"] == [0.25] * 10


def test_too_large_an_upload_is_refused_before_logging_in(project, sshd):
    project.write(
        {
            "gpuci.yml": {"targets": [sshd.target()], "kernels": {"files": "a.cu", "data": "big"}},
            "a.cu": PASSING,
            "big": "",
        }
    )
    os.truncate(project.path / "big", limits.UPLOAD_BYTES + 1)
    assert "The largest is big" in project.test().job["message"]
    assert sshd.logins() == 0


def test_a_file_that_changes_while_it_is_sent_is_sent_again(tmp_path):
    (path := tmp_path / "log").write_text("old")

    class Changing:
        async def lacking(self, digests):
            path.write_text("new")
            return set(digests)

        async def put(self, digest, chunk, is_last):
            return hashlib.sha256(chunk).hexdigest() == digest

    sent = asyncio.run(upload(Changing(), [path]))
    assert sent[path]["digest"] == hashlib.sha256(b"new").hexdigest()
