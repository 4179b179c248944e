"""Python runs this file as it starts, since gpuci puts the folder on PYTHONPATH.

Every Python that a job starts comes here, so nothing more is loaded until one imports torch.
"""

import os
import sys

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)


class _Watcher:
    """An import hook that lets hooks.py act around the import of two modules."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in ("torch", "torch.utils.cpp_extension"):
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _Watcher))
        specs = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec = next(filter(None, specs), None)
        if spec and spec.loader and spec.has_location:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: _hooks().run_import(module, execute)  # type: ignore[method-assign]
        return spec


def _hooks() -> "Any":
    import importlib.util

    if "gpuci_pytorch" not in sys.modules:
        package = os.path.join(os.path.dirname(_HERE), "__init__.py")
        spec = importlib.util.spec_from_file_location("gpuci_pytorch", package)
        assert spec
        assert spec.loader
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
    return importlib.import_module("gpuci_pytorch.hooks")


def _run_the_hidden_sitecustomize() -> None:
    """Python imports only the first of that name, and the project or the system may have one."""
    sys.path[:] = [each for each in sys.path if each != _HERE]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.meta_path.insert(0, _Watcher())
_run_the_hidden_sitecustomize()
