"""Prints the flags that a file needs for the headers of this Python's torch, as a JSON list.

The project's Python runs this file as a script. Its argument is `cpu` for that target, or `gpu`.
"""

from __future__ import annotations

import importlib
import inspect
import json
import re
import sys
import sysconfig
from pathlib import Path
from typing import Any

_NATIVE = Path(__file__).parents[2] / "native" / "pytorch"


def flags(builder: Any, for_cpu: bool) -> list[str]:
    """What torch.utils.cpp_extension would pass to nvcc, and to the linker."""
    headers = [*builder.include_paths(), sysconfig.get_path("include"), _NATIVE / "fallbacks"]
    headers = [_NATIVE / "cpu_headers", *headers] if for_cpu else headers
    standard = max(re.findall(r"-std=c\+\+\d\d", inspect.getsource(builder)), default="-std=c++17")
    libraries = builder.TORCH_LIB_PATH
    return [
        standard,
        *builder.COMMON_NVCC_FLAGS,
        "-DTORCH_API_INCLUDE_EXTENSION_H",
        "-DTORCH_EXTENSION_NAME=extension",
        f"-D_GLIBCXX_USE_CXX11_ABI={builder.torch.compiled_with_cxx11_abi():d}",
        *(word for folder in headers for word in ("-isystem", str(folder))),
        *(f"-L{libraries}", "-Xlinker", f"-rpath={libraries}", "-ltorch_cpu", "-lc10"),
        # The kernels run without the host code that calls Python and the extension's other files.
        *("-Xlinker", "--unresolved-symbols=ignore-all", "-Xlinker", "-z", "-Xlinker", "lazy"),
        *("-Xlinker", "--export-dynamic"),  # or a program with such a call would not load
    ]


def main() -> None:
    del sys.path[0]  # this folder, whose modules might hide others
    try:
        builder = importlib.import_module("torch.utils.cpp_extension")
    except ImportError as error:
        sys.exit(f"{sys.executable} cannot import PyTorch's extension builder: {error}")
    print(json.dumps(flags(builder, sys.argv[1] == "cpu")))


if __name__ == "__main__":
    main()
