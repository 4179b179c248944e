"""Matches the kernels of a file that has no main() with its `launches:` entries."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gpuci.config.launches import Launch
from gpuci.errors import did_you_mean
from gpuci.kernels.cpp.registration import KernelAddress
from gpuci.kernels.plan import KernelBuild
from gpuci.target_tools.list_kernels import Kernel


class LaunchMismatch(Exception):
    """A `launches:` or `leave_out:` entry does not fit the code."""


@dataclass(frozen=True)
class Candidate:
    """Something to run or to skip."""

    kernel: Kernel
    # None for a template that nothing instantiates.
    address: KernelAddress | None
    # None if the config says nothing about this kernel.
    launch: Launch | None = None


def full_name(kernel: Kernel) -> str:
    named = (re.match(r"(?:inline )?namespace ([\w:]+)", scope) for scope in kernel.scopes)
    return "::".join([*(match[1] for match in named if match), kernel.name])


def launches_of(job: KernelBuild) -> list[Launch]:
    return [launch for entry in job.settings.launches for launch in entry.expand()]


def find_candidates(kernels: Sequence[Kernel], launches: Sequence[Launch]) -> list[Candidate]:
    """Covers every kernel, in the order of the source."""
    kernels = [_with_template_names(kernel, kernels) for kernel in kernels]
    matched = [(_kernel_for(launch, kernels), launch) for launch in launches]
    candidates = []
    for kernel in kernels:
        own = [launch for owner, launch in matched if owner is kernel]
        candidates += [
            Candidate(kernel, _address(kernel, kernels, launch), launch) for launch in own
        ]
        if own:
            continue
        if not kernel.template_parameters:
            candidates.append(Candidate(kernel, _address(kernel, kernels)))
            continue
        instantiated = any(
            not other.has_body and _base(other) == _base(kernel) for other in kernels
        )
        # A header's templates are a library, which the file need not use.
        is_library = kernel.in_header and not all(other.in_header for other in kernels)
        if not instantiated and not is_library:
            candidates.append(Candidate(kernel, None))
    return candidates


def without_left_out(
    candidates: Sequence[Candidate], kernels: Sequence[Kernel], leave_out: Mapping[str, str]
) -> list[Candidate]:
    """A name with no template arguments stands for every overload and instantiation."""
    going = list[Candidate]()
    for name in leave_out:
        wanted, angle, arguments = name.replace(" ", "").removeprefix("::").partition("<")
        base = _base(_kernels_named(wanted, kernels, "leave_out")[0])
        suffix = angle + arguments
        own = [
            each
            for each in candidates
            if _base(each.kernel) == base and suffix in ("", _template_arguments(each))
        ]
        if suffix and not own:
            raise LaunchMismatch(
                f"`leave_out` names `{name}`, which nothing instantiates. "
                f"Write `{wanted}` to leave out the whole template."
            )
        going += own
    return [each for each in candidates if each not in going]


def _template_arguments(candidate: Candidate) -> str:
    name = candidate.address.name if candidate.address else ""
    return "".join(name.replace(" ", "").partition("<")[1:])


def _base(kernel: Kernel) -> str:
    return full_name(kernel).partition("<")[0].strip()


def _with_template_names(kernel: Kernel, kernels: Sequence[Kernel]) -> Kernel:
    """An explicit instantiation seldom repeats its parameters' names."""
    for other in kernels:
        is_template = other.template_parameters and _base(other) == _base(kernel)
        fits = len(other.parameter_names) == len(kernel.parameter_names)
        if kernel.instantiates and is_template and fits:
            return replace(kernel, parameter_names=other.parameter_names)
    return kernel


def _kernels_named(wanted: str, kernels: Sequence[Kernel], key: str) -> list[Kernel]:
    named = [kernel for kernel in kernels if _base(kernel) == wanted]
    named = named or [kernel for kernel in kernels if _base(kernel).endswith(f"::{wanted}")]
    if not named:
        raise LaunchMismatch(
            f"`{key}` names `{wanted}`, which this file does not define. "
            f"{did_you_mean(wanted, map(_base, kernels))}"
        )
    if len(set(map(_base, named))) > 1:
        raise LaunchMismatch(
            f"`{wanted}` is in several namespaces. {did_you_mean('', map(_base, named))}"
        )
    return named


def _kernel_for(launch: Launch, kernels: Sequence[Kernel]) -> Kernel:
    wanted, angle, arguments = launch.kernel.removeprefix("::").partition("<")
    named = _kernels_named(wanted, kernels, "launches")
    fitting = [kernel for kernel in named if set(kernel.parameter_names) == set(launch.args)]
    if not fitting:
        raise LaunchMismatch(_explain_arguments(launch, named[0]))
    suffix = (angle + arguments).replace(" ", "")
    exact = [
        kernel
        for kernel in fitting
        if not kernel.template_parameters
        and "".join(kernel.name.replace(" ", "").partition("<")[1:]).removesuffix("<>") == suffix
    ]
    if len(exact) > 1:
        raise LaunchMismatch(
            f"several overloads of `{wanted}` have these parameter names. "
            "Rename one's, so that `args` can choose."
        )
    if not exact and not angle:
        raise LaunchMismatch(f"`{wanted}` is a template. Give its arguments, as in `{wanted}<32>`.")
    return (exact or [kernel for kernel in fitting if not kernel.instantiates] or fitting)[0]


def _explain_arguments(launch: Launch, kernel: Kernel) -> str:
    for name in launch.args:
        if name not in kernel.parameter_names:
            return (
                f"`{launch.kernel}` has no parameter `{name}`. "
                f"{did_you_mean(name, kernel.parameter_names)}"
            )
    missing = ", ".join(name for name in kernel.parameter_names if name not in launch.args)
    return f"the launch of `{launch.kernel}` leaves out: {missing}. Add each under `args`."


def _address(
    kernel: Kernel, kernels: Sequence[Kernel], launch: Launch | None = None
) -> KernelAddress:
    name = kernel.name
    if launch and "<" in launch.kernel:
        name = name.partition("<")[0] + launch.kernel[launch.kernel.index("<") :]
    overloaded = sum(_base(other) == _base(kernel) for other in kernels) > 1
    if not overloaded or kernel.template_parameters or name != kernel.name:
        return KernelAddress(name, tuple(kernel.scopes))
    types = (text.replace("__attribute__((grid_constant))", "") for text in kernel.parameter_types)
    return KernelAddress(name, tuple(kernel.scopes), tuple(types))
