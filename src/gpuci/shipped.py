"""The files of this package that go to targets."""

import base64
import zlib
from pathlib import Path

PACKAGE = Path(__file__).parent
INCLUDE_FOLDER = PACKAGE / "native" / "include"
# Each comes after those that it imports.
_WORKER_MODULES = (
    *("wire", "processes", "locks", "step", "store", "inputs", "cache"),
    *("silence", "scheduler", "server", "guardian"),
)

# What a target's Python is given. It reads the worker from its standard input.
BOOTSTRAP_ARGUMENTS = ("-I", "-S", "-c", "import sys; exec(sys.stdin.buffer.readline())")


def worker_line(silence_limit: float) -> bytes:
    """The whole worker as one line of Python."""
    folder = PACKAGE / "worker"
    modules = [(name, (folder / f"{name}.py").read_text("utf-8")) for name in _WORKER_MODULES]
    program = f"{(folder / 'boot.py').read_text('utf-8')}\nboot({modules!r}, {silence_limit})"
    packed = base64.b64encode(zlib.compress(program.encode()))
    return b"import base64, zlib; exec(zlib.decompress(base64.b64decode('%s')))\n" % packed


def support_files() -> dict[str, Path]:
    """The harness, the cpu target and the front end, by their paths within the package."""
    paths = [*(PACKAGE / "native").rglob("*.*"), *(PACKAGE / "frontend").glob("*.py")]
    return {str(path.relative_to(PACKAGE)): path for path in sorted(paths)}
