"""`needs` passes on what a suite wrote, and nothing that merely lay where its patterns look."""

from pathlib import Path

import pytest

HERE = {"name": "here", "provider": "local", "device": "cpu"}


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


@pytest.mark.parametrize("made_on", ["here", "remote"])
def test_an_untouched_file_counts_only_if_the_suite_once_wrote_it(project, pipeline, made_on):
    make = {"run": "test -e out || echo built > out", "artifacts": "out"}
    for _ in range(2):
        assert pipeline(made_on, make, "grep built out").code == 0
    project.write({"out": "built by someone else"})
    use = pipeline(made_on, make, "true").jobs["use"]
    assert (use["status"], "artifact out is older than the run" in use["message"]) == (
        "error",
        True,
    )


def test_a_stale_file_is_not_sent_along_with_new_ones(project, pipeline):
    project.write({".gitignore": "dist", "dist/old": "old\n", "source": "copied\n"})
    make = {"setup": "echo set-up > dist/a", "run": "cp -p source dist/b", "artifacts": "dist"}
    jobs = pipeline("here", make, "cat dist/*").jobs
    assert jobs["use"]["output"].split() == ["set-up", "copied"]
    assert jobs["make"]["notes"] == ["it did not write dist/old, which `needs` does not pass on"]


def test_in_one_tree_too_a_suite_whose_commands_changed_must_write_again(project):
    for run, status in (("echo built > out", "pass"), ("echo built > elsewhere", "error")):
        project.suites({"run": run, "artifacts": "out"}, {"needs": "s0", "run": "cat out"})
        assert project.run_suites().statuses == {"s0": "pass", "s1": status}


def test_a_suite_can_hand_on_what_it_was_given(project, sshd):
    project.suites(
        {"targets": "here", "run": "echo built > out", "artifacts": "out"},
        {"targets": "remote", "needs": "s0", "run": "true", "artifacts": "out"},
        {"targets": "here", "needs": "s1", "run": "grep built out"},
        targets=[HERE, sshd.target()],
    )
    assert project.run_suites().code == 0
