import shutil

import pytest

from support.github import GitHub
from support.gpu_host import add_shell_tools


@pytest.fixture
def github():
    with GitHub() as standin:
        yield standin


@pytest.fixture
def shell_tools(project):
    add_shell_tools(project)
    if keygen := shutil.which("ssh-keygen"):  # Only tests that also need sshd use it.
        project.add_tools(keygen)
