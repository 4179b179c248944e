"""A machine that has lost one of its cards, with stand-ins for the vendors' tools."""

import json
import os
import re

import pytest

from support.project import COMMAND

HERE = {"name": "here", "provider": "local"}
SHOW = "echo $CUDA_VISIBLE_DEVICES"
NO_HANDLE = {"no handle": "GPU2: 0000:03:00.0: Unknown Error"}


def with_setting(project, module, name, value):
    start = f"import gpuci.devices.{module} as m, gpuci.cli as c; m.{name} = {value!r}; c.main()"
    project.command = [COMMAND[0], "-c", start]


def take_advice(project, message):
    name, value = re.search(r"set (\w+)=(\S+) on", message).groups()
    project.env[name] = value


@pytest.mark.parametrize(
    "fault", [NO_HANDLE, {"temperature.gpu": "[GPU requires reset]"}], ids=["no row", "a bad row"]
)
def test_a_lost_card_is_an_error_until_the_mask_leaves_it_out(project, host, fault):
    host(4).set(2, fault)
    project.suites({"gpus": "all", "run": SHOW}, {"gpus": 4, "run": "true"})
    for mask in ({}, {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}, {"CUDA_VISIBLE_DEVICES": "GPU-0,GPU-2"}):
        project.env |= mask
        outcome = project.run_suites()
        assert (outcome.code, outcome.statuses) == (1, {"s0": "error", "s1": "error"})
        assert "GPU 2 is lost" in outcome.jobs["s0"]["message"]
    del project.env["CUDA_VISIBLE_DEVICES"]
    refusal = project.run("exec", "true").stderr
    take_advice(project, " ".join(refusal.split()))
    outcome = project.run_suites()
    assert (outcome.code, outcome.jobs["s0"]["output"]) == (0, "GPU-0,GPU-1,GPU-3")


def test_an_older_driver_lists_no_card_unless_it_is_asked_for_one(project, host):
    gpus = host(3)
    gpus.set(1, {"no handle": "GPU 0000:02:00.0: GPU is lost.  Reboot the system"})
    (gpus.folder / "old-driver").touch()
    project.suites({"gpus": "all", "run": SHOW})
    job = project.run_suites().job
    assert (job["status"], "name them in CUDA_VISIBLE_DEVICES" in job["message"]) == ("error", True)
    project.env["CUDA_VISIBLE_DEVICES"] = "0,2"
    outcome = project.run_suites()
    assert (outcome.code, outcome.job["output"]) == (0, "GPU-0,GPU-2")


@pytest.mark.extended
@pytest.mark.parametrize(
    ("amd", "mask"),
    [
        (False, "CUDA_VISIBLE_DEVICES"),
        (True, "HIP_VISIBLE_DEVICES"),
        (True, "ROCR_VISIBLE_DEVICES"),
    ],
)
def test_a_mask_that_names_more_gpus_than_there_are(project, host, amd, mask):
    host(3, amd=amd)
    project.suites({"gpus": 4, "run": "true"}, targets=HERE)
    project.env[mask] = "0,1,2,3"
    job = project.run_suites().job
    assert job["status"] == "error"
    assert f'{mask}="0,1,2,3" names 4 GPUs, but the driver finds 3' in job["message"]
    project.env[mask] = "0,1,2,-1,7"
    assert project.run_suites().job["status"] == "skipped"


@pytest.mark.extended
def test_a_card_that_the_driver_cannot_start(project, host):
    host(1)
    folder = project.base / "dev"
    folder.mkdir()
    (folder / "nvidia0").symlink_to(os.devnull)
    (folder / "nvidia1").symlink_to("somebody-elses")
    with_setting(project, "nvidia", "DEVICE_FILES", f"{folder}/nvidia[0-9]*")
    project.suites({"gpus": "all", "run": SHOW})
    assert project.run_suites().job["output"] == "0"
    # To open a terminal that is still locked gives EIO, as such a card does.
    with open("/dev/ptmx", "rb", buffering=0) as terminal:
        with open(f"/proc/self/fdinfo/{terminal.fileno()}") as facts:
            number = re.search(r"tty-index:\s*(\d+)", facts.read())[1]
        (folder / "nvidia2").symlink_to(f"/dev/pts/{number}")
        job = project.run_suites().job
        assert (job["status"], "nvidia2 is lost" in job["message"]) == ("error", True)
        take_advice(project, job["message"])
        assert project.run_suites().job["output"] == "GPU-0"


@pytest.mark.extended
@pytest.mark.parametrize(
    ("others", "status"),
    [
        ([("", "74A1")], "error"),
        ([("DRIVER=vfio-pci", "74A1"), ("", "1478")], "pass"),
        ([("", "74A1"), ("DRIVER=amdgpu", "74A1")], "pass"),
    ],
    ids=["no driver", "a guest's card and a bridge", "part of a machine"],
)
def test_an_amd_card_that_the_driver_could_not_start(project, host, others, status):
    host(2, amd=True)
    for bus, (driver, model) in enumerate([("DRIVER=amdgpu", "74A1")] * 2 + others, 2):
        facts = f"{driver}\nPCI_ID=1002:{model}\nPCI_SLOT_NAME=0000:{bus:02x}:00.0\n"
        project.write({f"pci/{bus}/uevent": facts})
    with_setting(project, "amd", "PCI_FILES", f"{project.path}/pci/*/uevent")
    project.suites({"gpus": "all", "run": "true"}, targets=HERE)
    job = project.run_suites().job
    assert job["status"] == status
    if status == "error":
        assert "GPU 0000:04:00.0 is lost" in job["message"]
        take_advice(project, job["message"])
        assert project.run_suites().code == 0


@pytest.mark.parametrize("amd", [False, True])
def test_a_card_that_is_lost_under_jobs_that_pass_fails_the_run(project, host, amd):
    host(2, amd=amd)
    project.suites({"gpus": "all", "run": "rm $GPUS/gpu-1"}, targets=HERE)
    outcome = project.run_suites()
    assert (outcome.code, outcome.job["status"]) == (1, "pass")
    assert re.search(r"GPU 1 \S+ was lost", outcome.result["errors"][0])


def test_a_job_whose_index_went_stale_runs_again_by_uuid(project, host):
    """The lost card is not one of the run's."""
    host(2)
    project.env["CUDA_VISIBLE_DEVICES"] = "1"
    project.suites({"run": f"if rm $GPUS/gpu-0; then exit 1; fi 2>/dev/null; {SHOW}"})
    outcome = project.run_suites()
    assert (outcome.code, outcome.job["output"], outcome.job["attempts"]) == (0, "GPU-1", 1)
    assert "lost a card" in outcome.job["notes"][0]


def test_a_card_that_needs_a_reset_after_a_failure_is_retired(project, host):
    gpus = host(2)
    (gpus.folder / "sick").write_text(json.dumps(gpus[0] | {"pstate": "[GPU requires reset]"}))
    project.suites({"run": "! mv $GPUS/sick $GPUS/gpu-0"})
    job = project.run_suites().job
    assert (job["status"], job["gpus"]) == ("pass", ["GPU-1"])
    assert "was lost: GPU requires reset" in job["notes"][0]
