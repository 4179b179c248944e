"""Checks the kernel, times it, and writes the times where gpuci reads them."""

import json
import sys
from functools import partial
from pathlib import Path

import torch
from softmax import softmax
from triton.testing import do_bench

metrics = []
for columns in (128, 1000, 8192):
    matrix = torch.randn(4096, columns, device="cuda")
    torch.testing.assert_close(softmax(matrix), torch.softmax(matrix, dim=1))
    ms = do_bench(partial(softmax, matrix), return_mode="median")
    metrics.append({"name": f"softmax of {columns} columns", "value": ms, "unit": "ms"})
Path(sys.argv[1]).write_text(json.dumps({"metrics": metrics}))
