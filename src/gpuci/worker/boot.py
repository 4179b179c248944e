"""Starts the worker from source held in memory. Even an old Python must be able to parse this."""

import sys
import types
from typing import List, Tuple


def boot(modules: List[Tuple[str, str]], silence_limit: float) -> None:
    """`modules` holds each one's name and source, after those that it imports."""
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("gpuci needs Python 3.8 or newer, and this is " + sys.version.split()[0])
    sys.modules["worker"] = types.ModuleType("worker")
    for name, source in modules:
        module = sys.modules["worker." + name] = types.ModuleType("worker." + name)
        module.__package__ = "worker"
        exec(compile(source, "worker/" + name + ".py", "exec"), module.__dict__)
    sys.modules["worker.guardian"].main(silence_limit)
