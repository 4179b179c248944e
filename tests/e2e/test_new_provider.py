"""A provider is one module and one line, and a run imports no provider that it does not use."""

import json
import re
import shutil

import pytest

from gpuci.shipped import PACKAGE
from gpuci.worker.names import new_name
from support.clouds.accounts import kill_with_reapers, ledger, machines
from support.project import wait_until

LINE = '"toy": ProviderSpec("providers.toy:ToyTarget", "providers.toy:Toy", ("TOY_KEY",), "tiny"),'
# A machine is a file in the folder that TOY_KEY names, and its jobs run here.
MODULE = """
import os
from pathlib import Path

from gpuci.config.targets import LeasedTarget
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Provider, State
from gpuci.providers.local import Local


class ToyTarget(LeasedTarget):
    colour: str = "red"
    "What the machine is painted."


class Toy(Provider):
    @property
    def account(self):
        return Path(os.environ["TOY_KEY"])

    async def create(self, lease):
        async def request():
            (self.account / lease.name).write_text(f"{self.target.colour} {self.spec.image}")
            return lease.name

        lease.start_meter("toy")
        return await lease.create(self.kind, request)

    async def resources(self):
        return [Resource(self.kind, each.name, each.name) for each in self.account.iterdir()]

    async def status(self, resource):
        return State("up", is_ready=True) if (self.account / resource.id).exists() else None

    async def connect(self, lease, resource, state):
        return Local()

    async def remove(self, resource):
        (self.account / resource.id).unlink(missing_ok=True)
"""
TARGET = {"name": "t", "provider": "Toy", "device": "cpu", "colour": "blue"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    package = shutil.copytree(PACKAGE, folder / "gpuci")
    (package / "providers/toy.py").write_text(MODULE)
    specs = package / "provider_specs.py"
    specs.write_text(specs.read_text().replace("PROVIDERS = {", f"PROVIDERS = {{\n    {LINE}"))
    return folder


@pytest.fixture
def account(project, source):
    (folder := project.base / "account").mkdir()
    project.env |= {"PYTHONPATH": str(source), "TOY_KEY": str(folder), "ACCOUNT": str(folder)}
    project.command.insert(1, "-P")  # any other command than the usual one starts afresh
    return folder


def test_a_job_runs_on_it_without_its_key_and_the_machine_is_released(project, account):
    script = 'test "$(cat "$ACCOUNT"/*)" = "blue tiny" && test -z "${TOY_KEY-}"'
    project.suites({"run": script}, targets=[TARGET])
    outcome = project.run_suites()
    assert outcome.job["status"] == "pass", outcome.stdout
    assert [each["released"] for each in machines(outcome)] == [True]
    assert [*account.iterdir(), *ledger(project)] == []


def test_gc_finds_its_machines_by_the_ledger_and_by_its_key(project, account):
    project.suites({"run": 'echo > "$PIDS"; sleep 600'}, targets=[TARGET])
    client = project.start_suites()
    wait_until(project.pid_file.exists)
    kill_with_reapers(client)
    client.communicate()
    (left,), (entry,) = account.iterdir(), ledger(project)
    assert json.loads((entry / "record.json").read_text())["things"][0]["id"] == left.name

    (project.path / "gpuci.yml").unlink()
    (expired := account / new_name(0)).touch()
    report = " ".join(project.run("gc", "--remove").stdout.split())
    assert f"{left.name} removed: its run has ended" in report
    assert f"{expired.name} removed: it has expired" in report
    assert [*account.iterdir(), *ledger(project)] == []


def test_the_schema_has_its_keys(project, account):
    keys = json.loads(project.run("schema").stdout)["$defs"]["ToyTarget"]["properties"]
    assert keys["provider"]["anyOf"][0] == {"const": "toy"}
    assert keys["colour"]["description"] == "What the machine is painted."


def test_a_run_imports_no_provider_that_it_does_not_use(project):
    unused = [{"name": name, "provider": name} for name in ("runpod", "slurm")]
    project.suites({"run": "true"}, targets=unused)
    project.command.insert(1, "-v")
    outcome = project.run_suites("--target", "cpu")
    assert outcome.job["status"] == "pass"
    imported = re.findall(r"import 'gpuci\.providers\.(\w+)", outcome.stderr)
    assert "local" in imported
    assert not {"clouds", "clusters"} & {*imported}
    assert "gpuci.kernels" not in outcome.stderr  # nor a kind of job
