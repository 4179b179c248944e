"""Makes the toolkit's shared runtime, once."""

from __future__ import annotations

import fcntl
import os
import subprocess

from ..target_tools.cpu.compiler import IDENTITY, RUNTIME
from .symbols import offer_hooks
from .toolkit import Toolkit

# HIP's names are macros for CUDA's, but configure scripts look for these in the library itself.
_PROBED_IN_HIP = ("Malloc", "Free", "GetDeviceCount", "SetDevice", "DeviceSynchronize")


def ensure_runtime(toolkit: Toolkit) -> None:
    """gpuci brings the runtime's object from its cache, for each language that it expects."""
    if os.path.exists(toolkit.runtime):
        return
    with open(f"{toolkit.workshop}/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(toolkit.runtime):
            _build(toolkit)


def _build(toolkit: Toolkit) -> None:
    compiler, identity = toolkit.compiler, f"{toolkit.workshop}/identity.o"
    if not os.path.exists(toolkit.runtime_object):
        subprocess.check_call(compiler.compile_support(RUNTIME, toolkit.runtime_object))
    subprocess.check_call(compiler.compile_support(IDENTITY, identity))
    # A build that is killed may leave this file half written, so it must not be the one above.
    hooks, draft = f"{toolkit.workshop}/hooks.o", f"{toolkit.runtime}.draft"
    os.replace(toolkit.runtime_object, hooks)
    offer_hooks(hooks)
    # -Bsymbolic keeps the runtime to its own copies of inline functions, which have no hooks.
    linker = ["-soname", toolkit.runtime, "-Bsymbolic", "-z", "nodelete", "-z", "now"]
    linker += [f"--defsym=hip{name}=cuda{name}" for name in _PROBED_IN_HIP if compiler.is_hip]
    options = [word for each in linker for word in ("-Xlinker", each)]
    libraries = ["-pthread", "-lstdc++", "-lm", "-ldl"]
    subprocess.check_call(
        [compiler.program, "-shared", hooks, identity, *options, *libraries, "-o", draft]
    )
    os.replace(draft, toolkit.runtime)
