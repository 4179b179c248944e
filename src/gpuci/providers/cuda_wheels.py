"""Presents NVIDIA's wheels, which the `cuda` extras install, as an ordinary CUDA toolkit.

The wheels lack lib64, the driver's stubs, and the libcublas.so that -lcublas and CMake look for.
A folder of links in gpuci's cache adds those, and nvcc takes that folder for its toolkit.
"""

import hashlib
import importlib.util
import os
import re
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpuci.util.folders import cache_folder

_PROFILE = "bin/nvcc.profile"
# The loader does not know the wheels' libraries, so each program that nvcc links must name them.
_RUN_PATH = "\nLD_RUN_PATH += $(TOP)/lib\n"


class _Stub(NamedTuple):
    """One of the driver's libraries, which a machine with no GPU lacks."""

    name: str
    headers: tuple[str, ...]
    # How each function's name starts, and what the stub's functions return.
    prefix: str
    error: int


_STUBS = (
    _Stub("libcuda.so", ("cuda.h", "cuda[A-Z]*.h"), "cu", 34),  # CUDA_ERROR_STUB_LIBRARY
    _Stub("libnvidia-ml.so", ("nvml.h",), "nvml", 9),  # NVML_ERROR_DRIVER_NOT_LOADED
)


def find_wheels() -> Path | None:
    """The folder, such as site-packages/nvidia/cu13, in which the wheels have put nvcc."""
    package = importlib.util.find_spec("nvidia")
    folders = (package and package.submodule_search_locations) or ()
    found = (nvcc for folder in folders for nvcc in Path(folder).glob("cu[0-9]*/bin/nvcc"))
    return max((nvcc.parents[1] for nvcc in found), key=lambda each: each.name, default=None)


def as_toolkit(wheels: Path) -> Path:
    """The path stays the same when the wheels change, since build folders remember it."""
    digest = hashlib.sha256(os.fsencode(wheels)).hexdigest()[:8]
    toolkit = cache_folder().absolute() / "toolkits" / f"{wheels.name}-{digest}"
    try:
        lay_out(wheels, toolkit)
    except OSError:  # the wheels alone still compile
        return wheels
    return toolkit


def lay_out(wheels: Path, toolkit: Path) -> None:
    """Changes only what is out of date, one whole file at a time, as other runs may be using it."""
    links = {toolkit / name: target for name, target in _links(wheels)}
    for path, target in links.items():
        if not path.is_symlink() or path.readlink() != target:
            _replace(path, partial(os.symlink, target))
    for folder in {path.parent for path in links}:
        for path in folder.iterdir():
            if path.is_symlink() and path not in links and not path.name.startswith("."):
                path.unlink(missing_ok=True)
    profile = (wheels / _PROFILE).read_text() + _RUN_PATH
    if not (toolkit / _PROFILE).exists() or (toolkit / _PROFILE).read_text() != profile:
        _replace(toolkit / _PROFILE, lambda new: new.write_text(profile))
    # With no C compiler there is no stub, and the build itself will say what is missing.
    with suppress(OSError, subprocess.CalledProcessError):
        for stub in _STUBS:
            _make_stub(stub, wheels, toolkit)


def _links(wheels: Path) -> Iterator[tuple[Path, Path]]:
    yield Path("lib64"), Path("lib")
    for path in wheels.iterdir():
        if path.name not in ("bin", "lib", "lib64"):
            yield Path(path.name), path
    for path in sorted([*wheels.glob("bin/*"), *wheels.glob("lib/*"), *wheels.glob("lib/stubs/*")]):
        name = path.relative_to(wheels)
        if str(name) not in (_PROFILE, "lib/stubs"):
            yield name, path
        if versioned := re.fullmatch(r"(.+\.so)(\.\d+)+", path.name):
            yield name.with_name(versioned[1]), path


def _make_stub(stub: _Stub, wheels: Path, toolkit: Path) -> None:
    """A library to link with. Its soname makes the program load the driver's own library."""
    path = toolkit / "lib/stubs" / stub.name
    headers = [path for pattern in stub.headers for path in wheels.glob(f"include/{pattern}")]
    if not headers or (wheels / "lib/stubs" / stub.name).exists():
        return
    written = headers[0].stat().st_mtime_ns
    if path.exists() and path.stat().st_mtime_ns == written:
        return
    text = "\n".join(header.read_text("latin-1") for header in headers)
    words = set(re.findall(rf"\b{stub.prefix}[A-Z]\w+", text))
    # Macros add these endings where each thread has a default stream of its own.
    names = sorted({word + ending for word in words for ending in ("", "_ptsz", "_ptds")})
    source = f"static int stub(void) {{ return {stub.error}; }}\n"
    source += "".join(f'int {name}(void) __attribute__((alias("stub")));\n' for name in names)

    def build(new: Path) -> None:
        command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{stub.name}.1", "-xc", "-", "-o"]
        subprocess.run([*command, new], input=source.encode(), capture_output=True, check=True)
        os.utime(new, ns=(written, written))

    _replace(path, build)


def _replace(path: Path, make: Callable[[Path], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{uuid.uuid4().hex}")
    try:
        make(new)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
