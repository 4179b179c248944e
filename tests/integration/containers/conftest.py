import pytest

from support.gpu_host import add_shell_tools


@pytest.fixture(autouse=True)
def shell_tools(project):
    add_shell_tools(project)
