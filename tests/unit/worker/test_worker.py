"""The real worker over a pipe, and what the client does with a target that misbehaves."""

import asyncio
import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gpuci import shipped
from gpuci.config.targets import LocalTarget
from gpuci.devices.gpu import Gpu
from gpuci.errors import TargetError
from gpuci.jobs.compiled import CompiledJob
from gpuci.machine.client import Listener, Remote
from gpuci.machine.compilers import Compilers
from gpuci.machine.connection import connect
from gpuci.machine.containers import Containers
from gpuci.machine.gpus import discover
from gpuci.machine.gpus.health import GpuPool
from gpuci.providers.local import Local
from gpuci.results.model import TargetResult
from gpuci.results.readers.program import read_report
from gpuci.toolchains.nvcc import Nvcc
from gpuci.util.tasks import Shared
from gpuci.worker.locks import Lock
from gpuci.worker.processes import usable_cores
from gpuci.worker.protocol import GpuNeed, Step
from gpuci.worker.store import Store
from gpuci.worker.wire import HELLO, encode, pack
from support.project import children_of, is_alive, wait_until
from support.standin import H100

GPUS = [Gpu("cuda", 0, f"GPU-{letter}", "", "", None) for letter in "ab"]


@pytest.fixture(autouse=True)
def environment(project, monkeypatch):
    for name in ("CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)


def with_remote(work, transport=None, silence=30):
    async def main():
        async with connect(transport or Local(), silence) as connection:
            return await work(Remote(connection))

    return asyncio.run(main())


def endings(*steps, gpus=()):
    def work(remote):
        GpuPool(remote, HERE, gpus, print)
        return asyncio.gather(*(remote.run(step, Listener()) for step in steps))

    return with_remote(work)


def start_busy_worker(project, silence):
    """Its step writes without end to a client that never reads."""
    worker = subprocess.Popen(
        [sys.executable, *shipped.BOOTSTRAP_ARGUMENTS],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    worker.stdin.write(shipped.worker_line(silence))
    assert worker.stdout.readline() == HELLO
    step = Step(
        [["sh", "-c", "echo $$ > $PIDS; exec cat /dev/urandom"]], "/", 600, output_limit=2**40
    )
    worker.stdin.write(encode({"id": 1, "op": "run", **step.fields()}))
    return worker, int(
        wait_until(lambda: project.pid_file.exists() and project.pid_file.read_text())
    )


@pytest.mark.parametrize("fate", ["silent client", "killed server", "hangup"])
def test_the_worker_cleans_up_by_itself(project, fate):
    worker, pid = start_busy_worker(project, 2 if fate == "silent client" else 600)
    with worker:
        if fate == "killed server":
            os.kill(children_of(worker.pid)[0], signal.SIGKILL)
        elif fate == "hangup":
            worker.send_signal(signal.SIGHUP)
        worker.wait(timeout=120)
    assert not is_alive(pid)
    assert project.leftovers() == []


def test_the_worker_starts_without_the_slow_import_of_dataclasses():
    command = [sys.executable, "-Ximporttime", *shipped.BOOTSTRAP_ARGUMENTS]
    done = subprocess.run(command, input=shipped.worker_line(30), capture_output=True)
    assert done.stdout == HELLO
    assert b"worker.protocol" in done.stderr
    assert b"dataclasses" not in done.stderr


def test_heartbeats_keep_a_quiet_step_alive():
    ending, _ = with_remote(lambda remote: remote.ask(["sleep"], ["", "4"]), silence=3)
    assert ending.succeeded


def test_endless_output_is_cut_off():
    step = Step([["cat", "/dev/zero"]], "/", 600, output_limit=1 << 20)
    assert with_remote(lambda remote: remote.run(step, Listener())).outcome == "too_much_output"


def test_steps_run_side_by_side_one_to_a_gpu(project):
    """Each waits for the other, so they can end only if they overlap."""
    script = (
        'echo "$CUDA_VISIBLE_DEVICES" > "$CUDA_VISIBLE_DEVICES"; '
        "until [ -e GPU-a ] && [ -e GPU-b ]; do sleep 0.02; done"
    )
    step = Step([["sh", "-c", script]], str(project.path), 60, gpus=GpuNeed(1, wait=60))
    assert [ending.succeeded for ending in endings(step, step, gpus=GPUS)] == [True, True]


def test_once_one_step_has_waited_in_vain_for_a_gpu_the_rest_do_not(project):
    lock = Lock(GPUS[0].uuid)
    assert lock.try_acquire()

    async def work(remote):
        GpuPool(remote, HERE, GPUS[:1], print)
        step = Step([["sh"]], "/", 60, gpus=GpuNeed(1, wait=0.1))
        return [await remote.run(step, Listener()) for _ in range(2)]

    first, second = with_remote(work)
    assert (first.outcome, second.outcome) == ("gpu_busy", "gpu_busy")
    assert second.seconds > first.seconds  # the one clock has gone on
    lock.release()


def test_a_step_is_skipped_if_one_that_it_follows_fails():
    steps = [
        Step([["sh", "-c", f"exit {code}"]], "/", 60, after=after)
        for code, after in ((0, []), (3, [0]), (0, [1]), (0, [2]), (0, [0]))
    ]
    assert [(ending.outcome, ending.code) for ending in endings(*steps)] == [
        *(("exited", 0), ("exited", 3), ("skipped", 0), ("skipped", 0), ("exited", 0))
    ]


@pytest.mark.parametrize(("quota", "most"), [("50000 100000", 1), ("max 100000", 1 << 20)])
def test_a_container_uses_only_its_share_of_the_cores(tmp_path, quota, most):
    (tmp_path / "cpu.max").write_text(quota)
    assert usable_cores(tmp_path / "cpu.max") == min(most, len(os.sched_getaffinity(0)))


HERE = LocalTarget(name="a", provider="local")


def find_gpus():
    async def no_masks():
        return {}

    return with_remote(lambda remote: discover.find_gpus(discover.asker(remote), HERE, no_masks))


def test_a_hung_nvidia_smi_is_a_bounded_error(project, monkeypatch):
    project.script("nvidia-smi", "sleep 600")
    monkeypatch.setattr(discover, "SMI_SECONDS", 0.2)
    with pytest.raises(TargetError, match="nvidia-smi did not answer"):
        find_gpus()


def test_a_driver_with_no_compute_cap(project):
    refusal = 'Field "compute_cap" is not a valid field to query.'
    project.script(
        "nvidia-smi", f"case $1 in *compute_cap) echo '{refusal}';; *) echo {H100[:-5]};; esac"
    )
    assert [(gpu.driver, gpu.arch) for gpu in find_gpus()] == [("580.95.05", None)]


def find_nvcc():
    def search(remote):
        containers = Containers(remote, Shared(), print)
        job = CompiledJob(name="a", target=HERE, language="cuda", timeout=1, build_timeout=1)
        info = TargetResult(name="a", provider="local", device="gpu")
        compilers = Compilers(remote, Local(), HERE, remote.facts(), containers, Shared(), info)
        return compilers.find(job.compiler)

    return with_remote(search)


def test_the_wheels_replace_only_a_like_toolkit_that_lacks_their_libraries(
    project, nvcc, monkeypatch
):
    wheels, system = project.base / "cu13", project.base / "system"
    for folder in (wheels / "bin", wheels / "include", system / "include"):
        folder.mkdir(parents=True)
    for name in ("nvcc", "nvcc.profile"):
        (wheels / "bin" / name).symlink_to(nvcc.with_name(name))
    monkeypatch.setattr("gpuci.providers.local.find_wheels", lambda: wheels)

    def home(version="13.0"):
        said = f"#$ TOP={system}/bin/..\n {system}/include\nEnd of search list."
        project.script("nvcc", f"echo release {version}, V{version}.0; echo '{said}'")
        return find_nvcc().home

    assert home() == str(system)
    (wheels / "include/cublas_v2.h").touch()
    assert home().startswith(f"{project.base}/cache/toolkits/cu13-")
    assert home("12.9") == str(system)
    with monkeypatch.context() as patch:
        patch.setenv("CUDA_HOME", str(project.base))
        assert home() == str(system)
    (system / "include/cublas_v2.h").touch()
    assert home() == str(system)


def test_nvcc_under_usr_local_comes_before_the_wheels(project, monkeypatch):
    def found():
        return find_nvcc().name

    (project.base / ".profile").write_text(f"PATH={project.env['PATH']}")
    monkeypatch.setattr(
        Nvcc, "LAST_PLACES", [f"{project.bin}{place}" for place in Nvcc.LAST_PLACES]
    )
    assert found().startswith("nvcc 13.4")
    with monkeypatch.context() as patch:
        patch.setattr(Local, "bundled", lambda *_: [])
        with pytest.raises(TargetError, match="Install the CUDA toolkit"):
            found()
    for version in ("9.2", "12.10", "12.9"):
        project.script(
            f"usr/local/cuda-{version}/bin/nvcc", f"echo release {version}, V{version}.0"
        )
    assert found() == "nvcc 12.10.0"
    project.script("usr/local/cuda/bin/nvcc", "echo release 11.8, V11.8.0")
    assert found() == "nvcc 11.8.0"


class Scripted(Local):
    def __init__(self, path, reply):
        self.path = path
        path.write_bytes(HELLO + reply)

    def python_command(self, arguments):
        return ["sh", "-c", f"read worker; cat {self.path}; cat > /dev/null"]


@pytest.mark.parametrize(
    "reply",
    [
        b"not json\n",
        b"[]\n",
        b"x" * (3 << 20),
        b"[" * 100_000 + b"\n",
        encode({"id": 0, "result": {"outcome": "exited"}}),
        encode({"id": 0, "event": "output", "data": pack(b"0" * (50 << 20))}),
        encode({"id": 0, "event": "output", "data": pack(b"0" * (200 << 10))}) * 50,
        b"",
    ],
    ids=["text", "shape", "long line", "nesting", "fields", "bomb", "flood", "silence"],
)
def test_a_target_that_talks_nonsense_is_an_error(tmp_path, reply):
    with pytest.raises(TargetError, match=r"unreadable|no sense|said nothing"):
        with_remote(
            lambda remote: remote.ask(["true"], [""]),
            Scripted(tmp_path / "script", reply),
            silence=0.5,
        )


def test_a_damaged_report_is_noticed():
    lines = [b'{"event":"exit"}', b'{"event":"sample","id":7}', b"\xff"]
    assert [read_report(line).damaged for line in lines] == [False, True, True]


def test_the_store_drops_what_was_used_longest_ago(project):
    store = Store(project.scratch)
    digests = [hashlib.sha256(bytes([n]) * 10).hexdigest() for n in range(3)]
    folder = Path(project.env["GPUCI_CACHE_DIR"], "store")
    for n, digest in enumerate(digests):
        store.receive(digest, bytes([n]) * 10, last=True)
        os.utime(folder / digest, (n, n))
    store.trim(limit=25)
    assert store.lacking(digests) == digests[:1]
    assert folder.stat().st_mode & 0o777 == 0o700
    assert not store.receive("0" * 64, b"other", last=True)
