"""Whichever of a run's processes are killed, its jobs end and its folder goes."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from gpuci.machine import connection
from gpuci.machine.client import Remote
from gpuci.providers.local import Local
from support.components import REPOSITORY, require
from support.marks import extended
from support.project import children_of, is_alive, wait_until

# The daemon leaves its session, and keeps neither variables nor descriptors.
JOB = """
    env -i setsid /bin/bash -c 'for n in {3..30}; do eval "exec $n>&-"; done
        echo $$ >> '$PIDS'; exec /bin/sleep 600' >/dev/null 2>&1 &
    until [ -s $PIDS ]; do sleep 0.02; done
    sleep 600 &
    echo $! >> $PIDS
    wait
"""


@pytest.fixture(params=["local", extended("ssh")])
def running(request, project):
    """The client, the worker's three processes, and the daemon and a plain child of its job."""
    project.add_tools(require("bash"), require("setsid"))
    sshd = request.getfixturevalue("sshd") if request.param == "ssh" else None
    target = sshd.target() if sshd else {"name": "here", "provider": "local", "device": "cpu"}
    project.suites({"run": JOB}, {"name": "next", "run": "true"}, targets=[target])
    client = project.start_suites("s0")
    daemon, child = project.lingering_pids()
    step = parent_of(parent_of(child))
    server = parent_of(step)
    yield client, {"guardian": parent_of(server), "server": server, "step": step}, daemon, child
    for pid in filter(is_alive, (daemon, child)):
        os.kill(pid, signal.SIGKILL)


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as file:
        return int(file.read().rpartition(")")[2].split()[1])


def kill_at_once(*pids):
    """Stopped first, so that none of them sees another die."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            os.kill(pid, number)


@pytest.mark.parametrize("victim", ["guardian", "server", "step"])
def test_one_process_of_the_worker_is_killed(project, running, victim):
    client, worker, *job = running
    os.kill(worker[victim], signal.SIGKILL)
    assert project.finish(client).job["status"] == "error"
    assert not any(map(is_alive, [*job, *worker.values()]))
    assert project.leftovers() == []


@pytest.mark.extended
@pytest.mark.parametrize("victim", ["guardian", "server"])
def test_one_that_is_stopped_does_not_stay(project, running, victim):
    client, worker, *job = running
    os.kill(worker[victim], signal.SIGSTOP)
    client.terminate()
    assert project.finish(client).code == 130
    assert not any(map(is_alive, [*job, *worker.values()]))
    assert project.leftovers() == []


@pytest.mark.parametrize("command", [["run", "next"], ["gc", "--remove"]], ids=["run", "gc"])
def test_when_all_of_gpuci_is_killed_the_next_command_finishes(project, running, command):
    client, worker, daemon, child = running
    kill_at_once(client.pid, *worker.values())
    wait_until(lambda: not any(map(is_alive, [child, *worker.values()])))
    assert "1 of its processes outlived it" in " ".join(project.run("gc").stdout.split())
    assert is_alive(daemon)
    assert project.run(*command).code == 0
    assert not is_alive(daemon)
    assert project.leftovers() == []


def test_a_run_that_is_still_going_is_spared(project, running):
    _, _, *job = running
    (project.scratch / "gpuci-notes").mkdir()
    before = project.leftovers()
    assert project.run("run", "next").code == 0
    assert "Nothing is left behind" in project.run("gc", "--remove").stdout
    assert all(map(is_alive, job))
    assert set(project.leftovers()) == set(before)


def test_the_copy_of_the_base_goes_if_its_watcher_is_killed(project):
    project.suites({"run": "echo $$ > $PIDS; sleep 600"})
    project.commit()
    client = project.start_suites("--base", "main")
    wait_until(project.pid_file.exists)
    os.kill(min(children_of(client.pid)), signal.SIGKILL)
    client.terminate()
    project.finish(client)
    assert project.leftovers() == []


def test_a_slow_clean_up_is_not_cut_short(project, monkeypatch):
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(connection, "_CLEAN_UP_SECONDS", 2)

    async def main():
        async with connection.connect(Local()) as link:
            await Remote(link).undo("slow", [["sh", "-c", f"sleep 5; : > {project.pid_file}"]])

    asyncio.run(main())
    assert project.pid_file.exists()
    assert project.leftovers() == []


def test_a_step_that_is_stopped_before_its_report_is_sent_does_not_pass(project):
    """What the job leaves running signals the step, as the step ends it."""
    project.add_tools(require("bash"))
    run = """
        echo '<testsuite><testcase name="a"><failure/></testcase></testsuite>' > r.xml
        (trap 'kill $PPID; exit' TERM; : > ready; sleep 600 & wait) &
        until [ -e ready ]; do sleep 0.02; done
    """
    project.suites({"run": run, "junit": "r.xml"})
    assert project.run_suites().job["status"] == "error"


@pytest.mark.extended
def test_seeded_signals_leave_nothing():
    require("sshd")
    command = [sys.executable, REPOSITORY / "benchmarks/signals.py", "--signals", "16"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 of 16 signals" in done.stdout


def test_a_git_that_is_killed_is_not_taken_to_ignore_nothing(project, sshd):
    project.script("git", f'[ "$1" != ls-files ] || kill -9 $$; exec {require("git")} "$@"')
    project.suites({"run": "true"}, targets=[sshd.target()])
    outcome = project.run_suites()
    assert (outcome.code, sshd.logins()) == (1, 0)
    assert "git was killed by signal 9" in outcome.stderr
