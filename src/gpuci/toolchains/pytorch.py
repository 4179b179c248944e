"""How a job reaches gpuci's support for PyTorch extensions, which is in target_tools/pytorch."""

import re
from typing import Literal

from gpuci.toolchains.base import Command, Support

# The name of one of PyTorch's headers, as a file includes it.
HEADER = re.compile(r"(torch|ATen|c10)/\S+")


def variables(support_folder: str, mode: Literal["build", "cpu"]) -> dict[str, str]:
    """`build` is for a real compiler with no GPU, and `cpu` for the stand-in toolkit.

    They take effect in processes that have native/pytorch/start_hook.c preloaded.
    """
    hook = f"{support_folder}/target_tools/pytorch/startup"
    return {"GPUCI_PYTORCH": mode, "GPUCI_PYTHON_HOOK": hook}


def flags_command(support: Support, python: str, for_cpu: bool) -> Command:
    """Its last line of output is a JSON list of nvcc's flags, for compiling and for linking."""
    return [python, support.path("target_tools/pytorch/flags.py"), "cpu" if for_cpu else "gpu"]
