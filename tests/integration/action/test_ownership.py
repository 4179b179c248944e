"""A checkout that another user owns, as in a `container:` job."""

import os
import shutil

import pytest

from support.results import WRITE_TIME

pytestmark = pytest.mark.usefixtures("shell_tools")


@pytest.fixture
def commit(project):
    """The config is in a folder below the top, and what it reads is in a submodule."""
    project.add_tools(*map(shutil.which, ("basename", "sed", "uname")))  # for `git submodule`
    library = project.base / "library"
    library.mkdir()
    (library / "time").write_text("1")
    for command in (("init", "--quiet"), ("add", "."), ("commit", "-m", "Start")):
        project.git(*command, cwd=library)
    suite = {"name": "s0", "run": f"T=$(cat lib/time); {WRITE_TIME}", "metrics": "m.json"}
    project.write({"gpu/gpuci.yml": {"suites": [suite]}, ".gitignore": "m.json"})
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library, "gpu/lib")
    made = project.commit()
    if os.geteuid() == 0:
        for path in (project.path, *project.path.rglob("*")):
            os.lchown(path, 12345, -1)
    else:
        project.env["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    return made


@pytest.mark.parametrize("variable", ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"])
def test_a_ci_jobs_own_checkout_is_read(project, commit, variable):
    project.env[variable] = str(project.path)
    (project.path / "gpu/lib/time").write_text("10")
    outcome = project.run_suites("--config=gpu/gpuci.yml", "--base=HEAD")
    assert (outcome.result["commit"], outcome.result["base"]["commit"]) == (commit, commit)
    assert (outcome.code, "slower" in outcome.stdout) == (1, True)


def test_any_other_stays_refused_and_the_fix_is_given(project, commit):
    project.env["GITHUB_WORKSPACE"] = str(project.path / "gpu")  # the repository is above it
    fix = f"git config --global --add safe.directory {project.path}"
    for flag in ("--base=HEAD", "--config-ref=HEAD"):
        outcome = project.run("run", "--config=gpu/gpuci.yml", flag)
        assert (outcome.code != 0, fix in outcome.stderr) == (True, True)
    outcome = project.run_suites("--config=gpu/gpuci.yml")
    assert (outcome.code, "commit" in outcome.result) == (0, False)
    assert fix in outcome.result["targets"][0]["warnings"][0]
