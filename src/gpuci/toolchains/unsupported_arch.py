"""Recognises a build that failed because the compiler does not support the architecture."""

import re

from gpuci import archs

_REFUSALS = re.compile(
    r"(?:Unsupported gpu architecture|fatal +: Value) '(?:compute|sm)_(\w+)'"
    r"|(?:unsupported HIP gpu architecture:|invalid target ID) '?([\w-]+)"
)


def lacking_arch(output: str, arch: str, compiler: str) -> str | None:
    if f"ROCm device library for {archs.base(arch)}" in output:
        return f"{compiler} has no device library for {arch}. Install a ROCm that supports it"
    refused = {f"sm_{nvidia}" if nvidia else amd for nvidia, amd in _REFUSALS.findall(output)}
    if not refused & {arch, archs.base(arch)}:
        return None
    needed = archs.needs(arch)
    fix = f"That needs {needed}" if needed else "Check the name, or use a newer compiler"
    return f"{compiler} cannot build for {arch}. {fix}"
