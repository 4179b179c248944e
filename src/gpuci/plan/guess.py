"""Launches for kernels that the config says nothing about, and entries to paste where none fits."""

import re
from dataclasses import dataclass

from gpuci.config.expressions import Number
from gpuci.config.launches import Buffer, Launch
from gpuci.config.starter import yaml_text
from gpuci.frontend.outline import Kernel
from gpuci.plan.bare import full_name
from gpuci.results.harness import Parameter, Signature
from gpuci.results.model import LaunchOrigin

_ELEMENTS = 1 << 20
_THREADS = 256
_FLOAT_POINTER = Parameter(kind="float", lane_bytes=4, lanes=1, pointer=True, constant=False)
_INT = Parameter(kind="int", lane_bytes=4, lanes=1, pointer=False, constant=False)


@dataclass(frozen=True)
class NoGuess:
    reason: str


def guess_launch(kernel: Kernel, signature: Signature) -> tuple[Launch, LaunchOrigin] | NoGuess:
    name, parameters = full_name(kernel), signature.parameters
    # A power of two within its launch bounds, so that the grid covers the elements exactly.
    threads = 1 << min(_THREADS, signature.max_threads or _THREADS).bit_length() - 1
    grid, block = (_ELEMENTS // threads,), (threads,)
    args: dict[str, Buffer | list[Number]] = {}
    if parameters == [_FLOAT_POINTER, _INT]:
        data, count = kernel.parameter_names
        args = {data: Buffer(_ELEMENTS, "inout", indexed=True), count: [_ELEMENTS]}
        return Launch(name, name, grid, block, args), "default"
    if reason := _obstacle(kernel, parameters):
        return NoGuess(reason)
    for position, (key, parameter) in enumerate(
        zip(kernel.parameter_names, parameters, strict=True)
    ):
        if parameter.pointer:
            args[key] = Buffer(_ELEMENTS, "in" if parameter.constant else "inout")
        else:
            # Rising, so that `high - low` is positive, and below one, so that `1 - beta` is.
            args[key] = [round(1 - 1 / (position + 2), 3)] if parameter.is_real else [_ELEMENTS]
    if not any(parameter.pointer for parameter in parameters):
        grid, block = (1,), (1,)
    return Launch(name, name, grid, block, args), "guess"


def _obstacle(kernel: Kernel, parameters: list[Parameter]) -> str | None:
    integers = [
        each
        for each in parameters
        if each.kind in ("int", "uint") and not each.pointer and each.lane_bytes >= 4
    ]
    for name, parameter in zip(kernel.parameter_names, parameters, strict=True):
        if parameter.lanes != 1 or not (parameter.is_real or parameter in integers):
            return f"`{name}` is neither floating-point nor a size"
    if len(integers) > 1:
        return f"it takes {len(integers)} integers"
    if kernel.multidimensional:
        return "it uses more than one dimension"
    return "it uses dynamic shared memory" if kernel.dynamic_shared else None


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
        threads = min(_THREADS, (signature and signature.max_threads) or _THREADS)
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
    for position, (key, text) in enumerate(
        zip(kernel.parameter_names, kernel.parameter_types, strict=True)
    ):
        parameter = signature.parameters[position] if signature else _read_type(text)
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
        return _FLOAT_POINTER.model_copy(update={"constant": "const" in text.partition("*")[0]})
    is_integer = re.search(r"\b(u?int\w*|unsigned|long|size_t)\b", text)
    return _INT if is_integer else _FLOAT_POINTER.model_copy(update={"pointer": False})
