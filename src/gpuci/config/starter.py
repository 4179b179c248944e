"""The config that `gpuci init` writes."""

import json
import re
from collections.abc import Mapping

_NO_TARGET = """\
# With no targets, gpuci uses this machine's GPU, or its CPU if there is no GPU driver.
# targets:
#   - {name: h100, provider: ssh, host: gpu.example.com, user: ci, gpu: H100}
"""
_REST = """
# With no kernels, gpuci tests every .cu and .hip file in the current folder and below.
# kernels:
#   - files: kernels/*.cu
#     flags: [-Iinclude]

# What `gpuci build` compiles for. With none, it takes the usual ones.
# archs: [sm_80, sm_90, gfx942]

nvcc_flags: [-O3]
warmup_runs: 3
benchmark_runs: 10
timeout: 2m
"""


def yaml_text(text: str) -> str:
    """Quoted only if it must be."""
    plain = re.fullmatch(r"[\w/][\w ./<>:@-]*(?<![ :])|~/[\w./-]+", text) and ": " not in text
    return text if plain and text.lower() != "null" else json.dumps(text, ensure_ascii=False)


def starter_config(target: Mapping[str, str]) -> str:
    if not target:
        return _NO_TARGET + _REST
    keys = "\n    ".join(f"{key}: {yaml_text(value)}" for key, value in target.items())
    return f"targets:\n  - {keys}\n{_REST}"
