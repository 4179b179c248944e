"""However a run ends, nothing outlives it and finished results are kept."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.marks import extended
from support.project import LINGERING, PASSING, children_of, is_alive, wait_until


@pytest.fixture(params=["local", extended("ssh")])
def target(request):
    if request.param == "ssh":
        return request.getfixturevalue("sshd").target()
    return {"name": "here", "provider": "local", "device": "cpu"}


def start_lingering(project, target):
    project.write({"gpuci.yml": {"targets": [target]}, "done.cu": PASSING, "stuck.cu": LINGERING})
    client = project.start_test()
    pids = project.lingering_pids()
    wait_until(lambda: project.saved_result()["jobs"][0]["status"] == "pass")
    assert project.leftovers()
    return client, pids


def assert_clean(project, pids):
    assert not any(map(is_alive, pids))
    assert project.leftovers() == []


def wait_until_clean(project, pids):
    wait_until(lambda: not project.leftovers())
    assert_clean(project, pids)


def test_timeout(project, target):
    project.write({"gpuci.yml": {"targets": [target]}, "stuck.cu": LINGERING})
    job = project.test("--timeout", 2).job
    assert job["status"] == "timeout"
    assert "still here" in job["output"]
    assert_clean(project, project.lingering_pids())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt(project, target, number):
    client, pids = start_lingering(project, target)
    client.send_signal(number)
    outcome = project.finish(client)
    assert (outcome.code, outcome.statuses) == (130, {"done.cu": "pass", "stuck.cu": "cancelled"})
    assert "INTERRUPTED: 1 passed, 1 cancelled" in outcome.stdout
    assert_clean(project, pids)


def test_killed_client(project, target):
    client, pids = start_lingering(project, target)
    helpers = children_of(client.pid)
    client.kill()
    assert project.finish(client).statuses == {"done.cu": "pass", "stuck.cu": "cancelled"}
    wait_until_clean(project, pids)
    wait_until(lambda: not any(map(is_alive, helpers)))


def test_dropped_connection(project, sshd):
    client, pids = start_lingering(project, sshd.target())
    (ssh,) = children_of(client.pid)
    os.kill(ssh, signal.SIGKILL)
    outcome = project.finish(client)
    assert outcome.statuses == {"done.cu": "pass", "stuck.cu": "error"}
    assert "connection was lost" in outcome.jobs["stuck.cu"]["message"]
    wait_until_clean(project, pids)


def test_a_child_that_outlives_a_passing_program_is_ended(project):
    source = LINGERING.replace("sleep(600);", "sleep(getsid(0) == getpid() ? 1 : 600);")
    project.write({"daemon.cu": source})
    assert project.test().job["status"] == "pass"
    assert_clean(project, project.lingering_pids())


def test_a_killed_compiler_leaves_no_temporary_files(project, gpu):
    slow = "constexpr int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }"
    project.write({"slow.cu": f"#include <regex>\n#include <future>\n{slow}\n{PASSING}"})
    client = project.start_test()
    wait_until(lambda: list(project.scratch.glob("**/job*/tmpxft*")))
    client.terminate()
    assert project.finish(client).code == 130
    assert project.leftovers() == []


@pytest.mark.extended
def test_a_flood_of_bytes_is_logged_in_little_memory(project, target):
    source = """
        int main() {
          static unsigned block[1 << 18], x = 1;
          for (int i = 0; i < 100; ++i) {
            for (unsigned& word : block) word = (x = x * 1664525 + 1013904223) | 0x80808080;
            fwrite(block, 1, sizeof block, stdout);
          }
          puts("\\nthe end");
          return 1;
        }
    """
    project.write({"gpuci.yml": {"targets": [target]}, "flood.cu": source})
    client = project.start_test()
    peak_kib = {}
    while client.poll() is None:
        peak_kib |= python_peaks(client.pid)
        with contextlib.suppress(subprocess.TimeoutExpired):
            client.communicate(timeout=0.1)
    job = project.finish(client).job
    assert (job["status"], job["output"].endswith("the end")) == ("fail", True)
    assert Path(job["log"]).stat().st_size > 100 << 20
    assert max(peak_kib.values()) < 150_000_000 / 1024
    Path(job["log"]).unlink()


def python_peaks(pid):
    """The most memory that each of gpuci's own processes has held, the compilers aside."""
    try:
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
        )
        peaks = {pid: int(status["VmHWM"].split()[0])} if "python" in status["Name"] else {}
        children = children_of(pid)
    except (OSError, KeyError):
        return {}
    for child in children:
        peaks |= python_peaks(child)
    return peaks
