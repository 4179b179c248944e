import pytest

from support.gpu_host import GpuHost, add_shell_tools


@pytest.fixture(autouse=True)
def shell_tools(project):
    add_shell_tools(project)
    project.env["TRACE"] = str(project.base / "trace")


@pytest.fixture
def host(project):
    return lambda count, **options: GpuHost(project, count, **options)
