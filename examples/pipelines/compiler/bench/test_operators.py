import os
import shutil
import subprocess

import pytest


def test_the_compiler_is_the_one_that_was_just_built():
    assert shutil.which("tinyc").startswith(os.environ["INSTALL_FOLDER"])


@pytest.mark.parametrize(("source", "code"), [("x*2", "x * 2"), ("(x+1)*x", "(x + 1) * x")])
def test_operator(source, code):
    assert f"data[i] = {code};" in subprocess.check_output(["tinyc", source], text=True)
