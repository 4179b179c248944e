import pytest

from support.components import require
from support.github import GitHub
from support.gpu_host import add_shell_tools


@pytest.fixture
def github():
    with GitHub() as standin:
        yield standin


@pytest.fixture
def shell_tools(project):
    add_shell_tools(project)
    project.add_tools(require("ssh-keygen"))
