"""The miniature pipelines in examples/, on stand-in GPUs."""

import re
import shutil
import sys

import pytest

from support.components import EXAMPLES


def use(project, name, targets=""):
    shutil.copytree(EXAMPLES / "pipelines" / name, project.path, dirs_exist_ok=True)
    config = project.path / "gpuci.yml"
    # The targets that it suggests, or these.
    config.write_text(re.sub(r"(?m)^# (targets:|  - )", r"\1", config.read_text()) + targets)
    project.script("python3", f'exec {sys.executable} "$@"')
    project.script("pytest", f'exec {sys.executable} -P -m pytest "$@"')
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"


def test_the_compiler(project, host):
    gpus = host(1)
    use(project, "compiler")
    project.script("sudo", 'echo "$@" >> $TRACE; shift; exec "$@"')
    assert project.run_suites().job["tests"] == {"passed": 3, "failed": 0, "skipped": 0}
    assert re.findall(r"-pm \d", (project.base / "trace").read_text()) == ["-pm 1", "-pm 0"]
    assert gpus[0]["persistence_mode"] == "Disabled"


@pytest.mark.extended
def test_the_frameworks(project, host):
    gpus = host(8, amd=True)
    use(project, "frameworks", "targets: {name: mi300, provider: local}")
    project.env["HF_TOKEN"] = "anything"
    outcome = project.run_suites("--level", 3, "--image", "none")
    assert list(outcome.statuses.values()) == ["pass"] * 7, outcome.stdout
    assert outcome.jobs["single[jax]:tests/test_softmax.py"]["tests"]["passed"] == 3
    assert outcome.jobs["multi[jax]"]["gpus"] == gpus.uuids


@pytest.mark.extended
def test_the_compile_matrix(project, compilers):
    use(project, "matrix")
    project.add_tools(shutil.which("make"))
    legs = project.build("--image", "none").legs
    assert {name: leg["status"] for name, leg in legs.items()} == {
        "bandwidth gfx950": "pass",
        "bandwidth gfx1250": "pass",
    }
