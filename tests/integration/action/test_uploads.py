"""The output `folder` can always be given to upload-artifact."""

from pathlib import Path

import pytest

from gpuci.github.uploads import rename_refused
from support.action import Steps


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_refused_names_change_and_no_file_is_lost(tmp_path):
    long = "x" * 254
    renamed = {
        'a":<>|*?\r\n\udcff.txt': "a__________.txt",
        "12:00/b?/c*": "12_00/b_/c_",
        "d_.xml": "d_.xml",
        "d:.xml": "2-d_.xml",
        "d?.xml": "3-d_.xml",
        f"{long}_": f"{long}_",
        f"{long}:": f"2-{long[:-1]}",
        "é [1] 100%": "é [1] 100%",
    }
    for name, new in renamed.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(new)
    rename_refused(tmp_path)
    assert contents(tmp_path) == {new: new for new in renamed.values()}


@pytest.mark.usefixtures("shell_tools")
def test_a_suite_that_needs_the_file_sees_its_true_name(project, github):
    makes = {"run": "mkdir -p out; echo made > out/12:00.txt", "artifacts": "out/*"}
    project.suites(makes, {"needs": "s0", "run": "cat out/12:00.txt"})
    steps = Steps(project, github)
    assert steps.run(command="run") == 0, steps.log
    returned = Path(steps.outputs["folder"]).rglob("12*")
    assert [(path.name, path.read_text()) for path in returned] == [("12_00.txt", "made\n")]
