"""What a release stored opens whole. Each folder in tests/data is named for its commit."""

import json
import shutil

import pytest

from gpuci.config.load import load_project
from gpuci.history.durations import History
from gpuci.providers.leases.ledger import Entry
from gpuci.results.model import RunResult
from support.components import REPOSITORY

pytestmark = pytest.mark.parametrize(
    "release", sorted((REPOSITORY / "tests/data").glob("*/gpuci.yml")), ids=lambda p: p.parent.name
)


@pytest.mark.parametrize("command", ["build", "test", "run"])
def test_results(project, release, command):
    path = release.with_name(f"{command}.json")
    stored = json.loads(path.read_text())
    assert json.loads(RunResult.model_validate(stored).to_json()) == stored
    assert project.run("report", path).code == (0 if stored["passed"] else 1)


def test_the_config(release):
    config = load_project(release).config
    assert [target.name for target in config.targets] == ["cpu", "h100", "b200", "hpc"]
    assert [suite.name for suite in config.suites] == ["unit", "bench"]
    assert (config.regression.fail_on, config.kernels[1].args) == (["new_spill"], ["1"])


def test_durations(release):
    path = release.with_name("durations.json")
    assert History.load(path, must_be_ours=True).model_dump() == json.loads(path.read_text())


def test_the_ledger(release, tmp_path):
    path = shutil.copy(release.with_name("record.json"), tmp_path)
    entry = Entry.take_over(tmp_path)
    with open(path) as stored:
        assert entry.record.model_dump(mode="json") == json.load(stored)
    assert (entry.record.target.provider, entry.record.resources[0].id) == ("runpod", "pod1")
    entry.close()
