"""The real action.yml under act, with a real sshd. GitHub's API and its cache are stand-ins."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import components
from support.github import REPOSITORY, TOKEN, pull_request
from support.project import PASSING

# As actions/cache does, it restores the newest entry whose key starts as asked.
CACHE_ACTIONS = {
    "restore": """
        if key=$(ls -t "$STORE" | grep -m1 "^$KEY"); then
          tar -xPf "$STORE/$key"; echo "key=$key" >> "$GITHUB_OUTPUT"
        fi""",
    "save": 'echo "$PATHS" | tar -cPf "$STORE/$KEY" --ignore-failed-read -T -',
}
TELL = """
    echo "passed=$PASSED" >> "$TOLD"
    cp "$JSON" "$TOLD.json"
    find "$RUNNER_TEMP" -name key >> "$TOLD"
"""


@pytest.fixture(scope="module")
def actions(tmp_path_factory):
    """The folders that stand for the two repositories."""
    folder = tmp_path_factory.mktemp("actions")
    for name in ("src", "scripts"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(components.REPOSITORY / name, folder / "gpuci" / name, ignore=ignored)
    for name in ("action.yml", "pyproject.toml", "uv.lock", "README.md", "LICENSE"):
        shutil.copy(components.REPOSITORY / name, folder / "gpuci")
    for name, script in CACHE_ACTIONS.items():
        env = {"KEY": "${{ inputs.key }}", "PATHS": "${{ inputs.path }}"}
        action = {
            "inputs": {key: {} for key in ("path", "key", "restore-keys")},
            "outputs": {"cache-matched-key": {"value": "${{ steps.it.outputs.key }}"}},
            "runs": {
                "using": "composite",
                "steps": [{"id": "it", "shell": "sh", "run": script, "env": env}],
            },
        }
        (folder / "cache" / name).mkdir(parents=True)
        (folder / "cache" / name / "action.yml").write_text(json.dumps(action))
    (pinned,) = set(
        re.findall(r"actions/cache/\w+(@\w+)", (folder / "gpuci/action.yml").read_text())
    )
    return {"acme/gpuci@v1": folder / "gpuci", f"actions/cache{pinned}": folder / "cache"}


@pytest.fixture
def act(project, sshd, github, actions):
    store, told = project.base / "store", project.base / "told"
    store.mkdir()
    targets = [sshd.target(name=name) for name in ("a100", "h100")]
    project.write({"gpuci.yml": {"targets": [each | {"key": "absent"} for each in targets]}})
    project.write({"kernels/k.cu": PASSING})
    tools = project.base / "act-tools"
    tools.mkdir()
    for program in (components.uv(), project.bin / "ssh", os.path.realpath(sys.executable)):
        (tools / Path(program).name).symlink_to(program)
    uv_cache = subprocess.check_output([components.uv(), "cache", "dir"], text=True).strip()

    def act(inputs, run=1, origin=REPOSITORY, matrix=None, **runner):
        """Returns its exit code and log, what the outputs said, and the result."""
        outputs = {
            name: f"${{{{ steps.gpuci.outputs.{name.lower()} }}}}" for name in ("PASSED", "JSON")
        }
        inputs = {"ssh-key": "${{ secrets.KEY }}", **inputs}
        steps = [
            {"uses": "actions/checkout@v4"},
            {"id": "gpuci", "uses": "acme/gpuci@v1", "with": inputs, "env": runner},
        ]
        job = {
            "runs-on": "ubuntu-latest",
            "steps": [*steps, {"if": "always()", "run": TELL, "env": outputs}],
        }
        job |= {"strategy": {"matrix": matrix, "fail-fast": False}} if matrix else {}
        project.write(
            {
                ".github/workflows/gpu.yml": {"on": "pull_request", "jobs": {"gpu": job}},
                "push": str(run),
            }
        )
        (project.base / "event.json").write_text(json.dumps(pull_request(project.commit(), origin)))
        told.write_text("")
        env = {
            "GITHUB_API_URL": github.url,
            "GITHUB_SERVER_URL": github.url.removesuffix("/api/v3"),
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": run,
            "TOLD": told,
            "STORE": store,
            "GPUCI_CACHE_DIR": project.env["GPUCI_CACHE_DIR"],
            "UV_CACHE_DIR": uv_cache,
        }
        done = subprocess.run(
            [
                *(
                    Path(sys.executable).with_name("act"),
                    "pull_request",
                    "-e",
                    project.base / "event.json",
                ),
                *("-P", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"),
                *("--container-daemon-socket", "-", "--cache-server-addr", "127.0.0.1"),
                *("--artifact-server-addr", "127.0.0.1", "-s", "KEY", "-s", "GITHUB_TOKEN"),
                *(f"--local-repository={name}={folder}" for name, folder in actions.items()),
                *(f"--env={name}={value}" for name, value in env.items()),
            ],
            cwd=project.path,
            env={
                name: value
                for name, value in os.environ.items()
                if not re.match("GITHUB_|ACTIONS_|RUNNER_|XDG_", name)
            }
            | {
                "PATH": f"{tools}:/usr/bin:/bin",
                "HOME": str(project.base),
                "ACT_DISABLE_VERSION_CHECK": "1",
            }
            # As a key comes out of a Windows editor, by way of a form that trims it.
            | {"KEY": sshd.key.read_text().strip().replace("\n", "\r\n"), "GITHUB_TOKEN": TOKEN},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=400,
        )
        print(done.stdout)
        return (
            done.returncode,
            done.stdout,
            told.read_text().split(),
            json.loads(Path(f"{told}.json").read_text()),
        )

    return act


def test_a_pass_then_a_push_that_fails_then_one_that_is_let_through(project, act, github, sshd):
    inputs = {
        "kernel": "kernels/*.cu",
        "target": "H100",
        "runs": "2",
        "warmup": "1",
        "brev-token": "",
    }
    code, log, told, result = act(inputs)
    assert (code, told, sshd.logins()) == (0, ["passed=true"], 1)
    assert [job["id"] for job in result["jobs"]] == ["test:kernels/k.cu@h100"]
    assert ("PASSED: 1 passed" in github.comment, "not pinned" in log) == (True, True)

    project.write({"kernels/k.cu": "int main() { return missing; }"})
    code, log, told, _ = act(inputs, run=2)
    assert (code, told, list(github.comments)) == (1, ["passed=false"], [100])
    assert ("FAILED: 0 passed, 1 did not build" in github.comment, "PASSED" in github.comment) == (
        True,
        False,
    )
    assert "file=kernels/k.cu,line=1::" in log

    code, _, told, _ = act(inputs | {"fail-on-error": False, "post-comment": False}, run=3)
    assert (code, told, " 3.1 " in github.comment) == (0, ["passed=false"], False)


def test_two_legs_share_the_comment(project, act, github):
    code, _, told, _ = act({"target": "${{ matrix.gpu }}"}, matrix={"gpu": ["a100", "h100"]})
    assert (code, told) == (0, ["passed=true"] * 2)
    assert re.findall(r"`gpu \((\w+)\): gpuci test`", github.comment) == ["a100", "h100"]


def test_a_fork_reads_the_cache_and_cannot_write_it_or_the_comment(project, act, github, sshd):
    # A hosted runner's folder is new each time, but has the same path.
    temp = project.base / "temp"
    hosted = {"RUNNER_ENVIRONMENT": "github-hosted", "RUNNER_TEMP": str(temp)}
    temp.mkdir()
    act({"target": "cpu", "post-comment": False}, **hosted)
    shutil.rmtree(temp)
    temp.mkdir()
    saved = os.listdir(project.base / "store")
    assert len(saved) == 1
    project.write({"kernels/new.cu": PASSING})
    github.is_read_only = True
    code, log, told, result = act(
        {"target": "cpu", "args": "-t h100"}, run=2, origin="someone/kernels", **hosted
    )
    assert (code, told, github.comments, sshd.logins()) == (0, ["passed=true"], {}, 0)
    assert [job["status"] for job in result["jobs"]] == ["pass", "skipped"] * 2
    assert "A fork's token is read-only" in log
    assert "GPU targets were skipped" in log
    assert result["jobs"][0]["cached"]
    assert os.listdir(project.base / "store") == saved
