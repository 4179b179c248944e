import pytest

from support.components import require
from support.gpu_host import add_shell_tools


@pytest.fixture(autouse=True)
def shell_tools(project):
    add_shell_tools(project)
    project.add_tools(*map(require, ("basename", "sed", "uname")))  # for git submodule
    project.env["TRACE"] = str(project.base / "processes")
