"""`gpuci exec`, and `--hold`."""

import os
import pty
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support.project import children_of, is_alive, read_until, wait_until


@pytest.mark.extended
def test_twenty_at_once_never_exceed_the_slots_although_some_are_killed(project, host):
    """For as long as it lives, each command holds one of two locks of the test's own."""
    host(2)
    command = """
        for n in 1 2; do
          exec 7> $TRACE-$CUDA_VISIBLE_DEVICES-$n
          if flock -n 7; then echo $$ > started-$0; until test -e go; do sleep 0.1; done; exit; fi
        done
        touch exceeded
    """
    clients = [project.start("exec", "--slots", 2, "--", "sh", "-c", command, n) for n in range(20)]

    def started(count):
        found = [path for path in project.path.glob("started-*") if path.read_text()]
        return len(found) >= count and {int(path.name[8:]): int(path.read_text()) for path in found}

    first = wait_until(lambda: started(4))
    killed, orphaned, ended, _ = first
    clients[killed].kill()
    clients[ended].terminate()
    # With nobody left to end it, this command must keep its slot.
    for pid in (*children_of(clients[orphaned].pid), clients[orphaned].pid):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: started(6) and not is_alive(first[killed]) and not is_alive(first[ended]))
    assert is_alive(first[orphaned])
    project.write({"go": ""})
    codes = [project.finish(client).code for client in clients]
    assert not (project.path / "exceeded").exists()
    assert (codes.count(0), codes[ended], len(started(20))) == (17, 143, 20)


def test_it_shares_slots_with_a_run_and_passes_on_the_exit_code(project, host):
    host(2)
    target = {"name": "here", "provider": "local", "slots_per_gpu": 2}
    inner = f"{shlex.join(project.command)} exec --gpus all sh -c 'echo $CUDA_VISIBLE_DEVICES'"
    project.suites({"run": f"{inner}; until test -e go; do sleep 0.05; done"}, targets=target)
    run = project.start_suites("-v")
    read_until(run.stderr, "[s0] 0")
    beside = project.run("exec", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES; exit 7")
    assert (beside.stdout, beside.code) == ("1\n", 7)
    assert project.run("exec", "--gpus", "all", "true").code == 127  # not on this PATH
    assert "shows 2 GPUs, not 3" in project.run("exec", "--gpus", 3, "ls").stderr
    project.write({"go": ""})
    assert (project.finish(run).code, project.leftovers()) == (0, [])


def test_calls_within_calls_do_not_wait_for_themselves(project, host):
    host(1)
    project.suites({"run": "$GPUCI_EXEC $GPUCI_EXEC sh -c 'echo on $CUDA_VISIBLE_DEVICES'"})
    outcome = project.run("exec", "--", *project.command, "run", "-v")
    assert (outcome.code, "on 0" in outcome.stderr, project.leftovers()) == (0, True, [])


def test_one_slot_is_the_whole_gpu_whatever_others_ask(project, host):
    host(1)
    project.write({"t.sh": "echo + $1 >> $TRACE; sleep 0.2; echo - $1 >> $TRACE"})
    project.suites(
        {"run": "for n in 4 1 4 4 1 4; do $GPUCI_EXEC --slots $n sh t.sh $n & done; wait"}
    )
    assert project.run_suites().code == 0
    running = []
    for sign, slots in map(str.split, Path(project.env["TRACE"]).read_text().splitlines()):
        (running.append if sign == "+" else running.remove)(slots)
        assert running == ["1"] or "1" not in running


def visit(project, client, **options):
    command = read_until(client.stderr, "/shell")
    return subprocess.Popen(f"exec {command}", shell=True, env=project.env, text=True, **options)


def test_only_a_failure_is_held_and_its_shell_has_the_jobs_environment(project, host):
    host(1)
    project.env |= {"TOKEN": "secret-value", "GITHUB_TOKEN": "ours"}
    project.suites(
        {"run": "true"},
        {
            "setup": "export FROM=setup",
            "run": "touch $GPUCI_OUTPUT/clue",
            "junit": "absent.xml",
            "secrets": "TOKEN",
            "needs": "s0",
        },
    )
    client = project.start_suites("--hold", "failure")
    shell = visit(project, client, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert not [
        p for p in project.scratch.rglob("*") if p.is_file() and b"secret-value" in p.read_bytes()
    ]
    assert (project.scratch / "gpuci-GPU-0.lock").exists()
    asked = "echo $FROM $TOKEN $CUDA_VISIBLE_DEVICES ${GITHUB_TOKEN-none} $(ls $GPUCI_OUTPUT)"
    assert shell.communicate(asked)[0] == "setup secret-value 0 none clue\n"
    assert project.finish(client).statuses == {"s0": "pass", "s1": "fail"}
    assert project.leftovers() == []


def test_an_idle_shell_is_ended_and_the_job_goes_on(project):
    project.suites({"run": "test -e fixed", "timeout": 1})
    client = project.start_suites("--hold", "before", "--hold-idle", 3)
    ours, theirs = pty.openpty()
    shell = visit(
        project, client, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.write(ours, b"setsid sleep 600 & touch fixed; echo $$ > $PIDS\n")
    assert project.finish(client).job["status"] == "pass"
    shell.wait(timeout=60)
    assert not is_alive(int(Path(project.pid_file).read_text()))
    os.close(ours)
    os.close(theirs)
