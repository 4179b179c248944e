"""A `launches:` entry to paste, for kernels that gpuci could not launch by itself."""

import re

from gpuci.config.starter import yaml_text
from gpuci.kernels.cpp.launches.guess import FLOAT_POINTER, INT, THREADS
from gpuci.kernels.cpp.launches.match import full_name
from gpuci.results.readers.program import Parameter, Signature
from gpuci.target_tools.list_kernels import Kernel


def suggest_entry(file: str, skipped: list[tuple[Kernel, Signature | None]]) -> str:
    """An item for `kernels:`. Its sizes are a starting point."""
    lines = [f"- files: {yaml_text(file)}", "  launches:"]
    for kernel, signature in skipped:
        lines += (f"    {line}" for line in _suggest_launch(kernel, signature))
    return "\n".join(lines) + "\n"


def _suggest_launch(kernel: Kernel, signature: Signature | None) -> list[str]:
    name = full_name(kernel)
    if kernel.template_parameters:
        name += f"<{', '.join(map(_template_argument, kernel.template_parameters))}>"
    if kernel.multidimensional:
        n, size, grid, block = 256, "n * n", '["ceil_div(n, 16)", "ceil_div(n, 16)"]', "[16, 16]"
    else:
        threads = min(THREADS, (signature and signature.max_threads) or THREADS)
        n, size, grid, block = 1024, "n", f"ceil_div(n, {threads})", str(threads)
    lines = [
        f"- kernel: {yaml_text(name)}",
        f"  params: {{n: {n}}}",
        f"  grid: {grid}",
        f"  block: {block}",
    ]
    if kernel.dynamic_shared:
        lines.append("  shared_bytes: 256 * 8")
    if kernel.parameter_names:
        lines.append("  args:")
    parameters = signature.parameters if signature else map(_read_type, kernel.parameter_types)
    for key, parameter in zip(kernel.parameter_names, parameters, strict=True):
        if parameter.pointer:
            value = f"{{size: {size}}}" if parameter.constant else f"{{size: {size}, mode: inout}}"
        else:
            one = "n" if parameter.kind in ("int", "uint") and parameter.lane_bytes > 1 else "1"
            value = one if parameter.lanes == 1 else f"[{', '.join([one] * parameter.lanes)}]"
        lines.append(f"    {key}: {value}")
    return lines


def _template_argument(parameter: str) -> str:
    declaration, _, default = parameter.partition("=")
    return default.strip() or {"typename": "float", "class": "float", "bool": "true"}.get(
        declaration.split()[0], "16"
    )


def _read_type(text: str) -> Parameter:
    """A template has no signature until it is instantiated, so its text must do."""
    if "*" in text or "[" in text:
        return FLOAT_POINTER.model_copy(update={"constant": "const" in text.partition("*")[0]})
    is_integer = re.search(r"\b(u?int\w*|unsigned|long|size_t)\b", text)
    return INT if is_integer else FLOAT_POINTER.model_copy(update={"pointer": False})
