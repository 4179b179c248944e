"""Starts the worker from source held in memory. Even an old Python must be able to parse this."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Dict, Optional


class _Importer:
    """Compiles a module only when a run needs it."""

    def __init__(self, sources: Dict[str, str]) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: Any, target: Any = None) -> Optional[ModuleSpec]:
        loader = self  # type: Any
        if name not in self._sources:
            return None
        is_package = any(other.startswith(name + ".") for other in self._sources)
        return ModuleSpec(name, loader, is_package=is_package)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._sources[module.__name__], module.__name__, "exec"), module.__dict__)


def boot(sources: Dict[str, str], silence_limit: float) -> None:
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("gpuci needs Python 3.8 or newer, and this is " + sys.version.split()[0])
    sys.meta_path.insert(0, _Importer(sources))
    import_module("worker.guardian").main(silence_limit)
