"""`needs` passes on what a suite wrote, and nothing that merely lay where its patterns look."""

from pathlib import Path

import pytest

HERE = {"name": "here", "provider": "local", "device": "cpu"}
NOTE = "it did not write {}, which `needs` copies to no other tree"


@pytest.fixture
def pipeline(project, sshd):
    """`make` runs on one side, and `use` on the other."""

    def write(made_on, make, use):
        suites = {"name": "make", "targets": made_on, **make}, {"name": "use", "needs": "make"}
        project.suites(suites[0], {**suites[1], "run": use}, targets=[HERE, sshd.target()])
        return project.run_suites("use", "-t", "here" if made_on == "remote" else "remote")

    return write


def test_an_edit_made_during_the_run_stays(project, pipeline):
    project.write({"src/edited": "old\n", "src/deleted": "", "src/made": "old\n", "notes": ""})
    project.commit()
    meanwhile = f"cd {project.path}; echo edit > notes; cp notes src/edited; rm src/deleted"
    make = {"run": f"echo new > src/made; {meanwhile}", "artifacts": ["src", "notes"]}
    outcome = pipeline("remote", make, "cat src/* notes")
    assert (outcome.code, outcome.jobs["use"]["output"].split()) == (0, ["edit", "new", "edit"])
    assert not (project.path / "src/deleted").exists()


def test_a_file_that_both_changed_is_kept_twice(project, pipeline):
    project.write({"both": "old"})
    make = {"run": f"echo job > both; echo edit > {project.path}/both", "artifacts": "*"}
    jobs = pipeline("remote", make, "true").jobs
    theirs = Path(jobs["make"]["files"], "artifacts/both")
    assert (jobs["use"]["status"], str(theirs) in jobs["use"]["message"]) == ("error", True)
    assert [(project.path / "both").read_text(), theirs.read_text()] == ["edit\n", "job\n"]


@pytest.mark.extended
@pytest.mark.parametrize("made_on", ["here", "remote"])
def test_another_tree_gets_only_what_this_run_wrote(project, pipeline, made_on):
    make = {"run": "test -e out || echo built > out", "artifacts": "out"}
    assert pipeline(made_on, make, "grep built out").code == 0
    use = pipeline(made_on, make, "true").jobs["use"]
    assert use["status"] == "error"
    assert "out is older than the run. If it is up to date, `touch` it" in use["message"]
    assert pipeline(made_on, {**make, "run": "touch out"}, "grep built out").code == 0


def test_a_stale_file_is_not_sent_along_with_new_ones(project, pipeline):
    project.write({".gitignore": "dist", "dist/old": "old\n", "source": "copied\n"})
    make = {"setup": "echo set-up > dist/a", "run": "cp -p source dist/b", "artifacts": "dist"}
    jobs = pipeline("here", make, "cat dist/*").jobs
    assert jobs["use"]["output"].split() == ["set-up", "copied"]
    assert jobs["make"]["notes"] == [NOTE.format("dist/old")]


@pytest.mark.parametrize("target", ["here", "remote"])
def test_in_one_tree_a_build_with_nothing_to_do_passes(project, sshd, target):
    project.write({"out": "built by hand"})
    suites = {"run": "true", "artifacts": "out"}, {"needs": "s0", "run": "grep built out"}
    project.suites(*suites, targets=[HERE, sshd.target()])
    outcome = project.run_suites("-t", target)
    assert (outcome.code, outcome.jobs["s0"]["notes"]) == (0, [NOTE.format("out")])


def test_a_suite_can_hand_on_what_it_was_given(project, sshd):
    project.suites(
        {"targets": "here", "run": "echo built > out", "artifacts": "out"},
        {"targets": "remote", "needs": "s0", "run": "true", "artifacts": "out"},
        {"targets": "here", "needs": "s1", "run": "grep built out"},
        targets=[HERE, sshd.target()],
    )
    assert project.run_suites().code == 0
