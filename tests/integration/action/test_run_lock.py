"""How the last step stops a run, with real processes."""

import signal
import subprocess
import sys

from gpuci.github import run_lock

DEAF_RUN = """
import pathlib, signal, sys
from gpuci.github import run_lock
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(run_lock.take(pathlib.Path(sys.argv[1])), flush=True)
sys.stdin.read()
"""


def start(folder):
    command = [sys.executable, "-c", DEAF_RUN, folder]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_a_run_that_will_not_stop_is_killed(tmp_path):
    with start(tmp_path) as run:
        assert run.stdout.readline() == "True\n"
        assert run_lock.stop_holder(tmp_path, grace_seconds=0.1)
        assert run.wait() == -signal.SIGKILL


def test_a_run_that_has_ended_is_not_signalled(tmp_path):
    assert start(tmp_path).communicate()[0] == "True\n"
    assert not run_lock.stop_holder(tmp_path)


def test_a_run_cannot_start_after_the_last_step(tmp_path):
    assert not run_lock.stop_holder(tmp_path)
    assert start(tmp_path).communicate()[0] == "False\n"
