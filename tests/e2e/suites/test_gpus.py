"""The queue, masks and sick GPUs, with stand-ins for the vendors' tools."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.gpu_host import most_at_once
from support.project import children_of, is_alive, read_until, wait_until

TRACED = 'echo "+ $CUDA_VISIBLE_DEVICES" >> $TRACE; %s; echo "- $CUDA_VISIBLE_DEVICES" >> $TRACE'
MASKS = "echo $CUDA_VISIBLE_DEVICES/${HIP_VISIBLE_DEVICES-}/${ROCR_VISIBLE_DEVICES-}"


def here(**settings):
    return {"name": "here", "provider": "local", **settings}


def until_started(count):
    return f"until [ $(grep -c + $TRACE) -ge {count} ]; do sleep 0.02; done"


@pytest.fixture
def trace(project):
    return Path(project.env["TRACE"])


def test_slots_are_filled_across_gpus_first_and_never_exceeded(project, host, trace):
    host(3)
    project.suites(
        {"matrix": {"N": list(range(9))}, "run": TRACED % until_started(6)},
        {"matrix": {"N": [1, 2]}, "gpus": 2, "run": TRACED % "true"},
        {"gpus": 4, "run": "true"},
        targets=here(slots_per_gpu=2),
    )
    outcome = project.run_suites()
    assert most_at_once(trace) == {"0": 2, "1": 2, "2": 2}
    assert [outcome.jobs[f"s0[{n}]"]["gpus"] for n in range(3)] == [["GPU-0"], ["GPU-1"], ["GPU-2"]]
    assert outcome.jobs["s2"]["message"] == "it needs 4 GPUs, and this target has 3"
    assert (outcome.code, project.leftovers()) == (0, [])


def test_the_longest_goes_first_once_it_is_known(project, host, trace):
    host(1)
    run = "echo $T >> $TRACE; sleep $T"
    project.suites({"matrix": {"T": ["0", "0.6"]}, "run": run})
    project.run_suites()
    trace.unlink()
    killed = {"env": {"T": "9"}, "run": run, "timeout": 0.1}
    project.suites({"matrix": {"T": ["0", "0.6", "0.0"]}, "run": run}, killed)
    for _ in range(2):
        project.run_suites()
    first, second = trace.read_text().split()[:4], trace.read_text().split()[4:]
    assert (first, second[:2]) == (["0.0", "9", "0.6", "0"], ["9", "0.6"])


def test_an_escaped_child_is_gone_before_its_gpu_is_used_again(project, host):
    host(1)
    run = """
        test ! -s $PIDS || test ! -e /proc/$(cat $PIDS)
        rm -f $PIDS; setsid sh -c 'trap "" TERM; echo $$ > $PIDS; exec sleep 600' &
        until test -s $PIDS; do sleep 0.02; done
    """
    project.suites({"matrix": {"N": [1, 2]}, "run": run})
    assert project.run_suites().code == 0


@pytest.mark.extended
@pytest.mark.parametrize(
    ("amd", "inherited", "expected"),
    [
        (False, {"CUDA_VISIBLE_DEVICES": "3,1"}, "3,1//"),
        (False, {"CUDA_VISIBLE_DEVICES": "GPU-2,GPU-0"}, "2,0//"),
        (False, {"CUDA_VISIBLE_DEVICES": "MIG-b,MIG-a"}, "MIG-b,MIG-a//"),
        (True, {"ROCR_VISIBLE_DEVICES": "0,3,4,7"}, "0,1,2,3/0,1,2,3/0,3,4,7"),
        (
            True,
            {"ROCR_VISIBLE_DEVICES": "0,3,4,7", "HIP_VISIBLE_DEVICES": "3,1"},
            "3,1/3,1/0,3,4,7",
        ),
    ],
)
def test_an_inherited_mask_bounds_jobs_and_gpuci_exec(project, host, amd, inherited, expected):
    host(4, amd=amd).set(0, {"mig": ["MIG-a", "MIG-b"]})
    project.env |= inherited
    inner = f"env -i PATH=$PATH $GPUCI_EXEC sh -c '{MASKS}'"
    project.suites(
        {"gpus": "all", "run": f"{MASKS}; {inner}"}, {"gpus": 0, "run": MASKS}, targets=here()
    )
    cuda, hip, rocr = expected.split("/")
    first = "/".join([cuda.split(",")[0], hip.split(",")[0], rocr])
    jobs = project.run_suites().jobs
    assert jobs["s0"]["output"].split() == [expected, first]
    assert jobs["s1"]["output"] == f"/-1/{rocr}"
    assert project.run("exec", "sh", "-c", MASKS).stdout.strip() == first


def test_an_index_always_counts_along_the_bus(project, host):
    host(3)
    project.env |= {"CUDA_VISIBLE_DEVICES": "2,1", "CUDA_DEVICE_ORDER": "FASTEST_FIRST"}
    show = "echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER"
    run = f"{show}; env -i PATH=$PATH $GPUCI_EXEC sh -c '{show}'"
    project.suites(
        {"gpus": 2, "run": run, "env": {"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}},
        {"gpus": 2, "run": run, "setup": "export CUDA_DEVICE_ORDER=FASTEST_FIRST"},
        {"gpus": 2, "run": run, "setup": "unset CUDA_DEVICE_ORDER"},
    )
    outputs = [job["output"] for job in project.run_suites().jobs.values()]
    assert outputs == ["2,1 PCI_BUS_ID\n2 PCI_BUS_ID"] * 3
    assert project.run("exec", "--gpus=2", "sh", "-c", show).stdout == "2,1 PCI_BUS_ID\n"


@pytest.mark.parametrize(
    "first", [{"mig.mode.current": "Enabled"}, {"pci.bus_id": "00000001:01:00.0"}], ids=str
)
def test_uuids_stay_where_cuda_may_count_otherwise(project, host, first):
    host(2).set(0, first)
    project.env["CUDA_VISIBLE_DEVICES"] = "1"
    project.suites({"run": "echo $CUDA_VISIBLE_DEVICES"})
    assert project.run_suites().job["output"] == "GPU-1"


def test_a_jetson(project, host):
    unknown = dict.fromkeys(("memory.used", "memory.total", "power.limit", "pci.bus_id"), "[N/A]")
    uuid = "54d0709b-558d-5a59-9c65-0c5fc14a21a4"
    host(1).set(0, unknown | {"uuid": uuid, "name": "Orin (nvgpu)", "compute_cap": "8.7"})
    project.suites({"run": "echo $CUDA_VISIBLE_DEVICES $GPUCI_ARCH; false"})
    job = project.run_suites().job
    assert (job["status"], job["gpus"], job["output"]) == ("fail", [uuid], "0 sm_87")


def test_an_empty_mask_means_no_gpu(project, host):
    host(2)
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    project.suites({"run": "true"})
    job = project.run_suites().job
    assert (job["status"], "hides every GPU" in job["message"]) == ("error", True)
    assert "hides every GPU" in project.run("exec", "true").stderr


@pytest.mark.parametrize("amd", [None, "rocm-smi", "amd-smi"])
def test_a_gpu_that_someone_else_has_filled_is_avoided(project, host, amd):
    gpus = host(2, amd=bool(amd), amd_tool=amd)
    gpus.set(0, {"memory.used": 73600})
    if not amd:
        gpus.set(1, {"memory.used": "[N/A]", "power.limit": "[N/A]"})
    project.suites(
        {"matrix": {"N": [1, 2]}, "run": "true"}, {"gpus": 2, "run": "true"}, targets=here()
    )
    client = project.start_suites()
    read_until(client.stderr, "waiting for the GPU: another program holds 92% of GPU 0's memory")
    gpus.set(0, {"memory.used": 0})
    outcome = project.finish(client)
    assert [job["gpus"] for job in outcome.jobs.values()] == [gpus.uuids[1:]] * 2 + [gpus.uuids]
    assert outcome.code == 0


def test_waiting_for_a_full_gpu_is_bounded(project, host):
    host(1).set(0, {"memory.used": 73600})
    project.suites({"run": "true"}, targets=here(gpu_wait=0.2))
    job = project.run_suites().job
    assert (job["status"], "92%" in job["message"]) == ("error", True)


@pytest.mark.parametrize("amd", [False, True])
def test_a_lost_gpu_is_retired_and_its_job_moves(project, host, amd):
    gpus = host(2, amd=amd)
    run = "if test -e $GPUS/gpu-0; then rm $GPUS/gpu-0; exit 1; fi; echo $CUDA_VISIBLE_DEVICES"
    project.suites(
        {"run": run},
        {"run": "true", "needs": "s0", "matrix": {"N": [1, 2]}},
        {"run": "true", "needs": "s0", "gpus": "all"},
        targets=here(),
    )
    outcome = project.run_suites()
    assert list(outcome.statuses.values()) == ["pass", "pass", "pass", "error"]
    assert [job.get("gpus") for job in outcome.jobs.values()] == [gpus.uuids[1:]] * 3 + [None]
    moved, (target,) = outcome.jobs["s0"], outcome.result["targets"]
    # AMD's numbers close up, and NVIDIA's are no longer sure.
    assert (moved["output"], moved["attempts"]) == ("0" if amd else "GPU-1", 1)
    assert "was lost" in moved["notes"][0]
    assert "The target after this failure" in Path(moved["log"]).read_text()
    assert amd or "NVIDIA-SMI" in Path(target["log"]).read_text()


def test_a_job_that_kills_every_gpu_gets_only_two(project, host):
    host(3)
    project.suites({"run": "rm $GPUS/gpu-${CUDA_VISIBLE_DEVICES#GPU-}; sleep 600", "timeout": 0.3})
    assert project.run_suites().job["status"] == "error"
    assert os.listdir(project.env["GPUS"]) == ["gpu-2"]


def test_a_driver_that_hangs_mid_run_is_a_bounded_error(project, host):
    host(1)
    impatient = "import gpuci.machine.gpus.discover as d; d.SMI_SECONDS = 2; import gpuci.__main__"
    project.command[1:] = ["-c", impatient]
    project.suites({"matrix": {"N": [1, 2]}, "run": "touch $GPUS/hang; false"})
    outcome = project.run_suites()
    assert list(outcome.statuses.values()) == ["error", "error"]
    assert "attempts" not in outcome.jobs["s0[2]"]


TUNING = {"persistence_mode": True, "clocks_mhz": 1410, "power_limit": 500}


def settings(gpu):
    return gpu["persistence_mode"], gpu["locked"], gpu["power.limit"]


@pytest.mark.parametrize("fate", ["ends", "killed client", "all killed"])
def test_tuning_is_undone_to_what_was_there(project, host, fate):
    gpus = host(2)
    gpus.set(1, {"persistence_mode": "Enabled", "power.limit": "600.00"})
    before = [settings(gpus[n]) for n in range(2)]
    run = "echo $$ > $PIDS; until test -e go; do sleep 0.05; done"
    project.suites({"run": run}, targets=here(tuning=TUNING))
    client = project.start_suites()
    job = int(wait_until(lambda: project.pid_file.exists() and project.pid_file.read_text()))
    assert [settings(gpus[n]) for n in range(2)] == [("Enabled", "1410,1410", "500.00")] * 2
    if fate == "ends":
        project.write({"go": ""})
        assert "warnings" not in project.finish(client).result["targets"][0]
    elif fate == "killed client":
        client.kill()
    else:
        processes = [client.pid]
        for pid in processes:
            os.kill(pid, signal.SIGSTOP)
            processes += children_of(pid) if pid != job else []
        for pid in processes:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, processes)))
        project.write({"go": ""})
        assert project.run_suites().code == 0
    wait_until(lambda: [settings(gpus[n]) for n in range(2)] == before)


@pytest.mark.extended
def test_tuning_without_the_privilege_warns_and_goes_on(project, host):
    gpus = host(1)
    (gpus.folder / "needs-root").touch()
    project.script("sudo", '[ "$1" = -n ] && shift && exec "$@" --as-root')
    for sudo, locked in ((False, None), (True, "1410,1410")):
        project.suites({"run": "cat $GPUS/gpu-0"}, targets=here(tuning={**TUNING, "sudo": sudo}))
        outcome = project.run_suites()
        assert (outcome.code, json.loads(outcome.job["output"])["locked"]) == (0, locked)
        assert ("could not set the clocks of GPU 0" in outcome.stdout) == (not sudo)
        assert settings(gpus[0]) == ("Disabled", None, "650.00")


@pytest.mark.extended
@pytest.mark.parametrize(
    ("tool", "rocm"), [("rocm-smi", 6.4), ("amd-smi", 6.4), ("amd-smi", 7.2), ("amd-smi", 7.9)]
)
def test_amd_tuning_reaches_the_right_card(project, host, tool, rocm):
    gpus = host(2, amd=True, amd_tool=tool)
    (gpus.folder / "rocm").write_text(str(rocm))
    project.env["HIP_VISIBLE_DEVICES"] = "0"
    tuning = {"clocks_mhz": 1900, "power_limit": 500}
    project.suites({"run": "cat $GPUS/gpu-0; echo; cat $GPUS/gpu-1"}, targets=here(tuning=tuning))
    during = [
        settings(json.loads(line))[1:] for line in project.run_suites().job["output"].split("\n")
    ]
    assert during == [("1900", "500.00"), (None, "650.00")]
    assert settings(gpus[0])[1:] == (None, "650.00")


def test_a_limit_that_amd_smi_refuses_with_exit_code_0_is_a_warning(project, host):
    host(1, amd=True, amd_tool="amd-smi")
    project.suites({"run": "true"}, targets=here(tuning={"power_limit": 900}))
    (warning,) = project.run_suites().result["targets"][0]["warnings"]
    assert "power limit of GPU 0: POWERCAP: Power cap must be between" in warning


def test_a_driver_that_refuses_for_a_moment_loses_no_gpu(project, host):
    gpus = host(2)
    (project.bin / "nvidia-smi").rename(project.bin / "smi")
    project.script("nvidia-smi", 'test "$(date +%s%N)" -gt "$(cat $TRACE)" && exec smi "$@"')
    Path(project.env["TRACE"]).write_text("0")
    project.suites({"run": "echo $(($(date +%s%N) + 900000000)) > $TRACE; false"})
    outcome = project.run_suites()
    assert (outcome.job["status"], outcome.job["gpus"]) == ("fail", gpus.uuids[:1])
    assert "warnings" not in outcome.result["targets"][0]


def test_the_queue_goes_on_when_a_step_is_killed_or_a_file_cannot_be_read(project, host):
    host(1)
    project.suites(
        {"run": "echo $$ > $PIDS; sleep 0.1; kill -9 $PPID; sleep 600"},
        {"run": "ln -s /proc/self/mem $GPUCI_OUTPUT/unreadable; false"},
        {"run": "! grep 'State:.S' /proc/$(cat $PIDS)/status"},
    )
    outcome = project.run_suites()
    assert outcome.statuses == {"s0": "error", "s1": "fail", "s2": "pass"}
    assert "unreadable was not brought back" in outcome.jobs["s1"]["notes"][0]


def test_tuning_that_could_not_be_undone_is_undone_by_the_next_run(project, host):
    gpus = host(1)
    project.suites({"run": "touch $GPUS/needs-root"}, targets=here(tuning={"power_limit": 500}))
    assert "Insufficient Permissions" in project.run_suites().stdout
    (gpus.folder / "needs-root").unlink()
    project.suites({"run": "true"})
    project.run_suites()
    assert gpus[0]["power.limit"] == "650.00"
