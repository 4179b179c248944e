"""The copy for suites with the stand-in toolkit takes nothing stale, and harms nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from support.components import require

pytestmark = pytest.mark.extended


def run(project, script, **config):
    project.suites({"run": script, "toolkit": "stand-in"}, **config)
    return project.run_suites().job


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("is_worktree", [False, True])
def test_git_works_there_and_leaves_the_real_repository_alone(project, is_worktree):
    project.add_tools(*map(require, ("sed", "basename", "uname")))
    library = project.base / "library"
    project.git("init", "--quiet", library)
    (library / "lib.h").write_text("")
    project.git("add", ".", cwd=library)
    project.git("commit", "--quiet", "--message", "Start", cwd=library)
    project.write({"a.txt": "committed\n"})
    project.commit()
    project.git("submodule", "--quiet", "add", library, "third party/lib")
    project.commit()
    project.git("tag", "v1")
    if is_worktree:
        main = project.path.rename(project.base / "main")
        project.git("worktree", "add", "--quiet", "-b", "side", project.path, cwd=main)
        project.git("submodule", "--quiet", "update", "--init")
    project.write({"a.txt": "staged\n"})
    project.git("add", "a.txt")
    project.git("update-index", "--split-index")
    project.git("config", "user.name", "test")
    project.git("config", "user.email", "test@example.com")
    script = """
        git submodule update --init --recursive
        git describe --tags --dirty; git branch --show-current; git status --short -uno
        git -C 'third party/lib' log --format=%s
        git -C 'third party/lib' rm -q lib.h
        git stash -q; git checkout -qb other; git tag -d v1 >/dev/null; git config a.b c
        git commit -q --allow-empty -m more; git clean -qfdx; git gc -q --prune=now
    """
    project.suites({"run": script, "toolkit": "stand-in"})
    # As in a git hook.
    project.env["GIT_DIR"] = project.git("rev-parse", "--absolute-git-dir").strip()
    folders = [project.path, project.base / "main"]
    before = list(map(contents, folders))

    job = project.run_suites().job
    branch = "side" if is_worktree else "main"
    assert job["output"].splitlines() == ["v1-dirty", branch, "M  a.txt", "Start"]
    assert job["status"] == "pass"
    assert list(map(contents, folders)) == before


@pytest.mark.parametrize("is_remote", [False, True])
def test_what_an_earlier_build_left_is_not_copied(project, request, is_remote):
    project.add_tools(require("find"))
    shutil.copy("/bin/true", project.path / "vendored")
    project.write({"CMakeLists.txt": ""})
    project.commit()
    project.write({"new.cu": "", "CMakeCache.txt": "", "b/CMakeCache.txt": "", "b/Makefile": ""})
    for name in ("app", "wanted"):
        shutil.copy("/bin/true", project.path / name)
    config = {"include": ["wanted"]}
    if is_remote:
        config["targets"] = [request.getfixturevalue("sshd").target(device="cpu")]
    found = run(project, "find * -type f", **config)["output"].split()
    assert set(found) == {"CMakeLists.txt", "gpuci.yml", "new.cu", "vendored", "wanted"}


def test_an_install_stays_out_of_an_active_environment_elsewhere(project):
    venv = project.base / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (site,) = venv.glob("lib/*/site-packages")
    project.write({site / "installed.py": ""})
    project.env["PATH"] = f"{venv}/bin{os.pathsep}{project.env['PATH']}"
    install = "import installed, sysconfig; open(sysconfig.get_path('platlib') + '/new.py', 'w')"
    assert run(project, f'python -B -c "{install}"; python -B -c "import new"')["status"] == "pass"
    assert os.listdir(site) == ["installed.py"]
