"""The input `base`, in shallow clones like those that actions/checkout makes."""

import json
from pathlib import Path

import pytest

from support.action import Steps
from support.github import pull_request
from support.results import WRITE_TIME

pytestmark = pytest.mark.usefixtures("shell_tools")


@pytest.fixture
def commits(project):
    """The change forks from `fork`, main has moved on to `tip`, and GitHub has merged the two."""
    project.suites({"run": f"T=$(cat time); {WRITE_TIME}", "metrics": "m.json"})
    project.write({"time": "1", ".gitignore": "m.json"})
    made = {"fork": project.commit()}
    project.write({"time": "2"})
    made["head"] = project.commit("change")
    project.git("checkout", "--quiet", "main")
    project.write({"other": ""})
    made["tip"] = project.commit()
    project.git("checkout", "--quiet", "-b", "merge")
    project.git("merge", "--quiet", "--no-edit", "change")
    project.git("config", "uploadpack.allowAnySHA1InWant", "true")
    return made


@pytest.mark.parametrize(
    ("branch", "event", "base", "expected"),
    [
        ("merge", "pull_request", "auto", "tip"),
        ("change", "pull_request", "auto", "fork"),
        ("change", "push", "auto", "fork"),
        ("change", "schedule", "auto", None),
        ("change", "schedule", "origin/main", "tip"),
        ("change", "schedule", "HEAD~1", "fork"),
    ],
)
def test_the_base_is_found_and_fetched(project, github, commits, branch, event, base, expected):
    origin, project.path = project.path, project.base / "checkout"
    flags = ("--quiet", "--depth=1", f"--branch={branch}")
    project.git("clone", *flags, origin.as_uri(), project.path, cwd=origin)
    pull = pull_request()
    pull["pull_request"]["head"]["sha"] = commits["head"]
    pull["pull_request"]["base"] = {"sha": commits["fork" if branch == "merge" else "tip"]}
    steps = Steps(project, github)
    project.env["GITHUB_EVENT_NAME"] = event
    payload = {"pull_request": pull, "push": {"before": commits["fork"]}}.get(event)
    code = steps.run(payload, command="run", base=base)
    result = json.loads(Path(steps.outputs["json"]).read_text())
    assert (code, result.get("base", {}).get("commit")) == (bool(expected), commits.get(expected))
    if event == "pull_request":
        assert github.comment.index("🔴 slower") < github.comment.index("**fail**")
