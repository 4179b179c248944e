"""Writes the C++ that hands a file's bare kernels to the launcher."""

import json
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class KernelAddress:
    name: str
    # The text that opens each namespace around the kernel.
    scopes: tuple[str, ...]
    # Given only to choose among overloads.
    parameter_types: tuple[str, ...] | None = None


def registration_source(kernels: Sequence[KernelAddress]) -> str:
    """It is compiled after gpuci_kernels.h and the user's file."""
    lines = []
    for number, kernel in enumerate(kernels):
        address = f"&{kernel.name}"
        if kernel.parameter_types is not None:
            address = f"static_cast<void (*)({', '.join(kernel.parameter_types)})>({address})"
        lines += [
            *(f"{scope} {{" for scope in kernel.scopes),
            # So that an error names the launch, not a file that the user has never seen.
            f"#line 1 {json.dumps(f'the launch of {kernel.name}', ensure_ascii=False)}",
            f"static const bool gpuci_kernel_{number} = "
            f"::gpuci::detail::register_kernel({number}, {address});",
            "}" * len(kernel.scopes),
        ]
    return "\n".join(lines) + "\n"
