"""The Action and the clouds."""

import hashlib
import io
import json
import platform
import tarfile
from pathlib import Path

import pytest

from support.action import Steps
from support.clouds.accounts import ON_MACHINE, account, kill_with_reapers
from support.clouds.server import Reply, Server
from support.github import pull_request
from support.project import wait_until


def test_the_last_step_releases_what_a_killed_run_left_and_nothing_else(project, github):
    with account(project, "lambdalabs") as cloud:
        project.suites({"run": 'echo $$ >> "$PIDS"; sleep 600'}, targets=[cloud.target()])
        neighbour = project.start_suites()
        wait_until(project.pid_file.exists)
        steps = Steps(project, github)
        running = steps.start(command="run")
        project.lingering_pids()
        wait_until(lambda: "machines" in Path(steps.outputs["json"]).read_text())
        kill_with_reapers(running)
        theirs, ours = cloud.left()
        assert steps.finish(running) == 1
        assert (cloud.left(), f"Released machine {ours.name}" in steps.log) == ([theirs], True)
        (target,) = json.loads(Path(steps.outputs["json"]).read_text())["targets"]
        assert [each["released"] for each in target["machines"]] == [True]
        neighbour.terminate()
        neighbour.wait()


@pytest.mark.parametrize("is_heard", [True, False])
def test_the_last_step_stops_a_run_that_the_cancel_did_not_reach(project, github, is_heard):
    with account(project, "lambdalabs") as cloud:
        project.suites({"run": 'echo $$ >> "$PIDS"; sleep 600'}, targets=[cloud.target()])
        steps = Steps(project, github)
        running = steps.start(command="run")
        wait_until(project.pid_file.exists)
        if not is_heard:  # its output went to `docker exec`
            running.stdout.close()
        assert steps.last_step() == 1
        assert (cloud.left(), steps.statuses) == ([], {"run:s0@cloud": "cancelled"})
        result = json.loads(Path(steps.outputs["json"]).read_text())
        assert result["interrupted"]
        assert [each["released"] for each in result["targets"][0]["machines"]] == [True]
        running.wait()


def test_a_damaged_result_does_not_keep_a_machine(project, github):
    with account(project, "lambdalabs") as cloud:
        project.suites({"run": 'echo $$ >> "$PIDS"; sleep 600'}, targets=[cloud.target()])
        steps = Steps(project, github)
        running = steps.start(command="run")
        wait_until(project.pid_file.exists)
        kill_with_reapers(running)
        running.wait()
        Path(steps.outputs["json"]).write_text("{")
        assert (steps.finish(running), cloud.left()) == (1, [])
        assert "is not a result" in steps.summary


def test_a_fork_rents_nothing(project, github):
    with account(project, "runpod") as cloud:
        project.suites({"run": "true"}, targets=[cloud.target()])
        steps = Steps(project, github)
        steps.run(pull_request(origin="someone/kernels"), command="run")
        assert (steps.statuses["run:s0@cloud"], cloud.requests) == ("skipped", [])


@pytest.mark.parametrize("is_intact", [True, False])
def test_brev_token_brings_brevs_command_and_logs_in(project, github, is_intact):
    with account(project, "brev") as cloud:
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as files:
            files.add(project.bin / "brev", "brev")
        (project.bin / "brev").unlink()
        digest = hashlib.sha256(archive.getvalue() if is_intact else b"").hexdigest()
        arch = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
        name = f"brev-cli_0.6.327_linux_{arch}.tar.gz"
        release = {name: archive.getvalue(), "brev-cli_0.6.327_checksums.txt": f"{digest}  {name}"}
        releases = Server(lambda _, path, *__: Reply(200, release[Path(path).name]), lambda: None)
        project.env["GPUCI_BREV_RELEASES"] = f"http://127.0.0.1:{releases.port}"
        project.env["GPUCI_BREV_TOKEN"] = project.env.pop("BREV_TOKEN")
        project.suites({"run": ON_MACHINE}, targets=[cloud.target()])
        steps = Steps(project, github)
        code = steps.run(command="run")
        releases.stop()
        assert (code, len(cloud.rented)) == ((0, 1) if is_intact else (1, 0)), steps.log
        assert ("does not match its checksum" in steps.log) != is_intact
        kept = (path.read_text("latin-1") for path in steps.temp.rglob("*") if path.is_file())
        assert not any(cloud.key in text for text in (steps.log, *kept))
