"""actionlint and zizmor, on the Action and on every workflow that the project has or shows."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from support import components
from support.components import EXAMPLES, REPOSITORY
from support.docs import yaml_blocks

PIPELINES = sorted(EXAMPLES.glob("pipelines/*/"))
AROUND_STEPS = "on: push\npermissions: {}\njobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n"


def lint(folder, action, *command):
    shutil.copytree(REPOSITORY / ".github", folder / ".github")
    shutil.copy(REPOSITORY / "action.yml", folder)
    texts = [(each / "workflow.yml").read_text() for each in PIPELINES] + yaml_blocks("workflow")
    texts += [AROUND_STEPS + textwrap.indent(each, " " * 6) for each in yaml_blocks("steps")]
    for number, text in enumerate(texts):
        path = folder / f".github/workflows/{number}.yml"
        path.write_text(text.replace("OWNER/gpuci@COMMIT", action))
    (folder / ".github/actionlint.yaml").write_text("self-hosted-runner: {labels: [h100, mi3*-x8]}")
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint(tmp_path):
    """As a local action, its inputs and outputs are checked too."""
    lint(tmp_path, "./", components.require("actionlint"))


def test_zizmor(tmp_path):
    zizmor = Path(sys.executable).with_name("zizmor")
    lint(tmp_path, f"acme/gpuci@{'a' * 40}", zizmor, "--offline", "--strict-collection", ".")


@pytest.mark.parametrize("folder", PIPELINES, ids=lambda folder: folder.name)
def test_a_pipeline_fits_in_a_hundred_lines(folder):
    texts = ((folder / name).read_text() for name in ("gpuci.yml", "workflow.yml"))
    assert sum(text.count("\n") for text in texts) <= 100


def test_the_guide_names_every_input_and_output():
    action, guide = (
        YAML().load(REPOSITORY / "action.yml"),
        (REPOSITORY / "docs/reference/action.md").read_text(),
    )
    assert {
        name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in guide
    } == set()


@pytest.mark.extended
def test_the_gitlab_jobs_write_what_they_promise(project, sshd, shell_tools, compilers):
    (text,) = yaml_blocks("gitlab")
    jobs = YAML().load(text)
    shared = jobs.pop(".gpuci")
    target = {key: value for key, value in sshd.target().items() if key != "key"}
    project.suites({"run": "true"}, targets=target, archs="sm_90")
    project.write(
        {"k.cu": "__global__ void k() {}", "hosts": f"[127.0.0.1]:{sshd.port} {sshd.host_key}"}
    )
    project.script("gpuci", f'exec {" ".join(project.command)} "$@"')
    project.add_tools(shutil.which("chmod"))
    env = project.env | {
        "REPORTS": shared["variables"]["REPORTS"],
        "CI_NODE_INDEX": "1",
        "CI_NODE_TOTAL": "2",
    }
    env |= {
        "GPUCI_SSH_KEY_FILE": str(sshd.key),
        "GPUCI_KNOWN_HOSTS_FILE": str(project.path / "hosts"),
    }
    for job in jobs.values():
        script = job["script"] if isinstance(job["script"], str) else "\n".join(job["script"])
        subprocess.run(["sh", "-ec", script], cwd=project.path, env=env, check=True)
        report = project.path / shared["artifacts"]["reports"]["junit"]
        assert re.search(r'<testsuites name="gpuci" tests="1" failures="0"', report.read_text())
        report.unlink()
