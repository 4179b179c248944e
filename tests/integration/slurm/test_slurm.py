"""A real Slurm, directly and through a real sshd."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from gpuci.worker.names import new_name
from support.gpu_host import GpuHost, add_shell_tools
from support.project import PASSING, children_of, is_alive, read_until, wait_until
from support.slurm import Slurm
from support.sshd import Sshd

LINGER = 'echo $$ > "$PIDS"; echo started; sleep 600'
# Until both machines have a job.
MEET = (
    'touch "$HOME/job-$SLURM_JOB_ID"; '
    'until [ "$(ls "$HOME" | grep -c ^job-)" -ge 2 ]; do sleep 0.05; done'
)


@pytest.fixture(scope="module")
def cluster():
    with Slurm() as running:
        yield running


@pytest.fixture
def slurm(cluster, project):
    cluster.attach(project)
    add_shell_tools(project)
    project.script("python3", f'exec {os.path.realpath(project.command[0])} "$@"')
    yield cluster
    cluster.clear()


@pytest.fixture
def gpus(project):
    return GpuHost(project, 4)


@pytest.fixture(params=["directly", "through sshd"])
def way(request, slurm, gpus, project):
    """The keys that lead to the cluster."""
    if request.param == "directly":
        yield {}
        return
    with Sshd(project.base / "sshd", project) as sshd:
        profile = f"echo Welcome; PATH={project.env['PATH']}\n"
        (project.base / ".bash_profile").write_text(profile)
        yield {key: sshd.target()[key] for key in ("host", "port", "user", "key")}


def hpc(**settings):
    return [{"name": "hpc", "provider": "slurm", **settings}]


def machines(outcome):
    return outcome.result["targets"][0]["machines"]


def test_kernels_are_spread_over_two_allocations(project, slurm, way):
    meets = f"int main() {{ return system({json.dumps(MEET)}); }}"
    config = {"targets": hpc(count=2, device="cpu", **way)}
    project.write({"a.cu": meets, "b.cu": meets, "gpuci.yml": config})
    outcome = project.test("a.cu", "b.cu")
    assert outcome.statuses == {"a.cu": "pass", "b.cu": "pass"}
    used = {job["machine"] for job in outcome.jobs.values()}
    assert used == {each["name"] for each in machines(outcome) if each["released"]}
    assert len(used) == 2
    assert "hpc: 2 machines for " in outcome.stdout
    wait_until(lambda: not slurm.queue() and not project.leftovers())


def test_suites_use_only_the_gpus_that_slurm_gave(project, slurm, way):
    slurm.occupy(1)
    wait_until(lambda: slurm.queue("%T") == ["RUNNING"])
    # As inside another job.
    project.env |= {"SLURM_JOB_ID": "999", "SLURM_NTASKS": "64", "CUDA_VISIBLE_DEVICES": "0"}
    suite = {
        "setup": "export READY=yes",
        "items_from": "seq 6",
        "run": f'{MEET}; : $GPUCI_ITEM; echo "$READY $CUDA_VISIBLE_DEVICES"',
    }
    project.suites(suite, targets=hpc(count=2, gpu="H100", **way))
    outcome = project.run_suites()
    assert outcome.statuses == {f"s0:{item}": "pass" for item in range(1, 7)}
    assert {job["output"] for job in outcome.jobs.values()} == {"yes 1", "yes 2"}
    wait_until(lambda: slurm.queue() == ["wrap"])


def test_the_request_has_every_setting(project, slurm, gpus):
    module = 'module() { [ "$*" = "load cuda/13 gcc" ] && export LOADED=yes; }'
    (project.base / ".bash_profile").write_text(f"PATH={project.env['PATH']}; {module}")
    project.env |= {"RUNPOD_API_KEY": "ours", "TOKEN": "theirs"}
    settings = {"partition": "short", "account": "vision", "gpu": "H100", "gpu_count": 2}
    settings |= {"time_limit": "9m30s", "flags": "--comment 'two words'"}
    run = 'squeue -h -o "%P %a %b %l %k"; echo "$LOADED $RUNPOD_API_KEY$TOKEN$CUDA_VISIBLE_DEVICES"'
    suites = {"run": run, "gpus": "all"}, {"run": "true", "secrets": "TOKEN", "level": 2}
    project.suites(*suites, targets=hpc(modules="cuda/13 gcc", **settings))
    assert project.run_suites().job["output"].splitlines() == [
        "short vision gres:gpu:nvidia_h100_80gb:2 10:00 two words",
        "yes 0,1",
    ]
    project.suites({"run": "true"}, targets=hpc(modules="absent"))
    job = project.run_suites().job
    assert (job["status"], job["message"][:25]) == ("error", "module load absent failed")


def test_amd_gpus_are_masked_once(project, slurm):
    GpuHost(project, 1, amd=True)  # as rocminfo would list them under Slurm's mask
    slurm.occupy(2)
    wait_until(lambda: slurm.queue("%T") == ["RUNNING"])
    run = 'echo "$ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES"'
    project.suites({"run": run}, targets=hpc())
    assert project.run_suites().job["output"] == "2 0"


def test_a_pending_job_says_why_and_its_wait_is_bounded(project, slurm, gpus):
    other = slurm.occupy(4)
    project.suites({"run": "true", "timeout": 1}, targets=hpc(wait_limit=3))
    job = project.run_suites().job
    assert job["status"] == "error"
    assert "no job was ready within 3 s" in job["message"]
    assert "(Resources)" in job["message"]
    assert slurm.queue() == ["wrap"]

    project.suites({"run": "true"}, targets=hpc())
    assert (
        "no machine had arrived. It was last: pending" in project.run_suites("--deadline=3").stdout
    )

    # The second allocation never comes, and the run does not wait for it.
    project.suites({"run": "true"}, {"run": "true"}, targets=hpc(count=2, gpu_count=4))
    client = project.start_suites()
    read_until(client.stderr, "(Resources)")
    slurm.run("scancel", other)
    assert project.finish(client).code == 0
    wait_until(lambda: not slurm.queue())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        # Slurm gives the first reason at once, and the second when its scheduler has run.
        ({"partition": "short"}, "never start it: Partition(Config|TimeLimit). Lower `time_limit`"),
        ({"partition": "absent"}, "nvalid partition"),
        ({"gpu_count": 5}, "Slurm refused --gres=gpu:5"),
        ({"gpu": "A100"}, "the config says `gpu: A100`, but this machine has NVIDIA H100"),
        ({"python": "absent"}, "Install Python 3.8 or newer there"),
        ({"flags": "--gres=none"}, "cannot tell which GPUs are this job's"),
    ],
)
def test_what_cannot_work_is_an_error_that_names_the_cause(project, slurm, gpus, settings, words):
    project.suites({"run": "true"}, targets=hpc(**settings))
    job = project.run_suites().job
    assert job["status"] == "error"
    assert re.search(words, job["message"])
    wait_until(lambda: not slurm.queue())


def say_while_pending(project, reason):
    """For what Slurm says only with accounting, or with more nodes than the tests have."""
    real = (project.bin / "squeue").resolve()
    project.add_tools(shutil.which("sed"))
    project.script("squeue", f'{real} "$@" | sed -E "/PENDING/s/[^|]*$/{reason}/"')


@pytest.mark.parametrize(
    ("reason", "partition", "words"),
    [
        ("QOSMinGRES", "gpu", "will never start it: QOSMinGRES. Its QOS has a minimum"),
        ("PartitionNodeLimit", "wide", "takes no job of one node"),
    ],
)
def test_a_job_that_can_never_start_is_given_up(project, slurm, gpus, reason, partition, words):
    slurm.occupy(4)
    say_while_pending(project, reason)
    project.suites({"run": "true"}, targets=hpc(partition=partition, wait_limit=60))
    assert words in project.run_suites().job["message"]


@pytest.mark.parametrize(
    ("reason", "partition"), [("PartitionNodeLimit", "gpu"), ("PartitionConfig", "short,gpu")]
)
def test_a_job_that_may_yet_start_is_waited_for(project, slurm, gpus, reason, partition):
    slurm.set_node("drain")
    say_while_pending(project, reason)
    project.suites({"run": "true"}, targets=hpc(partition=partition))
    client = project.start_suites()
    read_until(client.stderr, f"({reason})")
    slurm.set_node("resume")
    assert project.finish(client).code == 0


def test_a_slice_is_not_asked_for_in_place_of_the_card(project, slurm, gpus):
    whole, part = "gpu:nvidia_h100_80gb:4(S:0)", "gpu:h100_3g.40gb:2(S:0)"
    project.suites({"run": 'squeue -h -o "%b"'}, targets=hpc(gpu="H100"))
    project.script("sinfo", f"echo '{part},{whole}'")
    assert project.run_suites().job["output"] == "gres:gpu:nvidia_h100_80gb:1"
    project.script("sinfo", f"echo '{part}'")
    assert "MIG slices. Give `gpu` or `gres` one of: h100_3g.40gb" in project.run_suites().stdout


def test_a_slow_answer_does_not_cost_the_job_its_place(project, slurm, gpus):
    real, marker = (project.bin / "squeue").resolve(), project.base / "was-slow"
    project.script("squeue", f'[ -e {marker} ] || {{ touch {marker}; sleep 3; }}; exec {real} "$@"')
    project.env["GPUCI_PROVIDER_TIMEOUT"] = "2"
    project.suites({"run": "true"}, targets=hpc(retries=0))
    outcome = project.run_suites()
    assert (outcome.code, "did not answer in 2 s" in outcome.stderr) == (0, True)


def test_a_preempted_job_runs_again_in_a_new_allocation(project, slurm, gpus):
    once = '[ -e "$PIDS" ] && exit; ' + LINGER
    project.suites({"run": once}, targets=hpc(gpu_count=4))
    client = project.start_suites()
    wait_until(project.pid_file.exists)
    urgent = slurm.occupy(4, "--partition=urgent")
    assert "Slurm says PREEMPTED" in read_until(client.stderr, "was lost")
    slurm.run("scancel", urgent)
    outcome = project.finish(client)
    first, second = machines(outcome)
    assert (outcome.job["status"], outcome.job["machine"]) == ("pass", second["name"])
    assert outcome.job["notes"] == [f"it ran again, having lost {first['name']}"]


def test_a_lost_node_is_an_error_once_the_retries_are_spent(project, slurm, gpus):
    project.suites({"run": LINGER}, targets=hpc(retries=0))
    client = project.start_suites()
    wait_until(project.pid_file.exists)
    slurm.set_node("down")
    job = project.finish(client).job
    assert job["status"] == "error"
    assert "was lost: Slurm says NODE_FAIL" in job["message"]


def test_the_work_of_a_lost_allocation_moves_to_the_other(project, slurm, gpus):
    dies = 'if mkdir "$HOME/died"; then scancel "$SLURM_JOB_ID"; sleep 600; fi'
    stays = 'until [ "$(squeue -h | wc -l)" = 1 ]; do sleep 0.05; done'
    suite = {"items_from": "seq 4", "run": f"{MEET}; {dies}; {stays}; : $GPUCI_ITEM"}
    project.suites(suite, targets=hpc(count=2, retries=0))
    outcome = project.run_suites()
    assert list(outcome.statuses.values()) == ["pass"] * 4
    assert len({job["machine"] for job in outcome.jobs.values()}) == 1
    assert "was lost: Slurm says CANCELLED" in outcome.stdout


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_client_empties_the_queue(project, slurm, way, ending):
    """One allocation is running, and the other pending."""
    project.suites(*[{"run": LINGER, "gpus": 4}] * 2, targets=hpc(count=2, gpu_count=4, **way))
    client = project.start_suites()
    job = int(wait_until(lambda: project.pid_file.exists() and project.pid_file.read_text()))
    wait_until(lambda: sorted(slurm.queue("%T")) == ["PENDING", "RUNNING"])
    helpers = children_of(client.pid)
    # With these gone too, as when the computer is, the cluster's end must act alone.
    for pid in helpers if ending == signal.SIGKILL else ():
        if b"gpuci-reaper" in Path(f"/proc/{pid}/cmdline").read_bytes():
            os.kill(pid, signal.SIGKILL)
    client.send_signal(ending)
    client.wait()
    wait_until(lambda: not slurm.queue() and not any(map(is_alive, [job, *helpers])))


def test_gc_removes_only_our_expired_jobs(project, slurm):
    expired, current = new_name(1e9), new_name(4e9)
    for name in (expired, new_name(1e9), current, "gpuci-nightly"):
        slurm.occupy(1, f"--job-name={name}")
    project.write({"gpuci.yml": {"targets": hpc()}})
    listed = project.run("gc").stdout
    assert f"{expired}  left: it has expired" in listed
    assert f"{current}  spared" in listed
    assert len(slurm.queue()) == 4
    assert project.run("gc", "--remove").code == 0
    wait_until(lambda: sorted(slurm.queue()) == [current, "gpuci-nightly"])


def test_check_runs_a_kernel_and_a_machine_without_slurm_is_named(project, slurm):
    project.write({"a.cu": PASSING, "gpuci.yml": {"targets": hpc(device="cpu", count=3)}})
    outcome = project.run("check")
    assert (outcome.code, outcome.stderr.count("running as")) == (0, 1)
    (project.bin / "sbatch").unlink()
    assert "Slurm is not on this machine" in project.test("a.cu").job["message"]
