"""The start-up hook, with packages that only look like torch, so that no test waits for it."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

from gpuci import shipped
from gpuci.jobs import pytorch as in_suites
from gpuci.toolchains import pytorch
from support import components

CUDA_WHEEL = {
    "torch/lib/libtorch_cuda.so": "",
    "torch/version.py": "cuda, hip = '13.0', None",
    "torch/__init__.py": "from . import cuda, version\n__version__ = '2.13.0+cu130'",
    "torch/cuda.py": "is_available = lambda: False\n_get_device_index = lambda *_, **__: 0",
    "torch/utils/cpp_extension.py": """
        import torch
        class BuildExtension:
            build_extensions = print
    """,
}
BUILD = "from torch.utils import cpp_extension as c; c.BuildExtension().build_extensions()"


def run(project, mode, code, python=sys.executable, **env):
    env |= pytorch.variables(str(shipped.PACKAGE), mode)
    env["PYTHONPATH"] = f"{env['GPUCI_PYTHON_HOOK']}{os.pathsep}{project.path}"
    done = subprocess.run([python, "-B", "-c", code], env=env, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_a_python_without_torch_loads_nothing_and_keeps_its_own_sitecustomize(project):
    code = "import sys, sitecustomize as s; print(s.OWN, 'gpuci_pytorch' in sys.modules)"
    project.write({"sitecustomize.py": "OWN = 7"})
    assert run(project, "cpu", code) == "7 False\n"
    project.write({"sitecustomize.py": "import absent"})
    assert "No module named 'absent'" in run(project, "cpu", "")


def test_a_missing_torch_stays_missing_and_a_namesake_is_left_alone(project):
    code = "import importlib.util as u; print(u.find_spec('torch'))"
    assert run(project, "cpu", code, components.python38()) == "None\n"
    project.write({"torch.py": "print('mine')"})
    assert run(project, "cpu", "import torch", components.python38()) == "mine\n"


@pytest.mark.parametrize(("arch", "version"), [("sm_90a", "9 0"), ("sm_120", "12 0")])
def test_a_cuda_wheel_sees_the_builds_gpu(project, arch, version):
    project.write(CUDA_WHEEL)
    code = """
        import torch
        found = torch.cuda.get_device_properties()
        print(torch.cuda.is_available(), found.major, found.minor)
    """
    printed = run(project, "build", dedent(code), components.python38(), GPUCI_ARCH=arch)
    assert printed == f"True {version}\n"


@pytest.mark.parametrize(
    ("mode", "message"),
    [("cpu", "needs the CPU wheel of PyTorch"), ("build", "for gfx942 needs a ROCm wheel")],
)
def test_the_wrong_wheel_fails_the_build(project, mode, message):
    project.write(CUDA_WHEEL)
    printed = run(project, mode, BUILD, GPUCI_ARCH="gfx942")
    assert message in printed
    assert "This Python has torch 2.13.0+cu130" in printed


@pytest.mark.parametrize(
    ("text", "uses"),
    [
        ("import numpy", (False, False)),
        ("torch = 'a light'", (False, False)),
        ("\ufeffimport os, torch\r\n", (True, False)),
        ("from torch.nn import Linear", (True, False)),
        ("t = pytest.importorskip('torch')", (True, False)),
        ("load_inline('a', '', cuda_sources=text)", (True, True)),
    ],
)
def test_which_projects_use_torch(project, text, uses):
    project.write({"tests/a.py": text})
    assert in_suites._uses_of_torch(project.path) == uses
