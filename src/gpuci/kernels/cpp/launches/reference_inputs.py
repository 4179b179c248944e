"""What is asked about a launch that has a reference, and which launch of the base's matches it."""

from collections.abc import Sequence
from dataclasses import replace

from gpuci import limits
from gpuci.config.launches import Buffer, Launch
from gpuci.kernels.cpp.launches.arguments import encode_value, range_of
from gpuci.kernels.cpp.launches.match import LaunchMismatch
from gpuci.kernels.references.messages import Argument
from gpuci.results.readers.program import Signature


def describe_arguments(
    launch: Launch, names: Sequence[str], signature: Signature
) -> list[Argument]:
    """For a launch that fits its kernel."""
    assert launch.reference
    arguments = []
    for name, parameter in zip(names, signature.parameters, strict=True):
        value = launch.args[name]
        typed = Argument(name, parameter.kind, parameter.lane_bytes, parameter.lanes)
        if isinstance(value, Buffer):
            low, high = range_of(value, parameter)
            arguments.append(replace(typed, mode=value.mode, size=value.size, low=low, high=high))
        else:
            arguments.append(replace(typed, value=encode_value(value, parameter)))
    # A tolerance meant for real outputs, such as a maximum, must not apply to an index beside them.
    has_reals = any(each.is_output and each.is_real for each in arguments)
    for number, each in enumerate(arguments):
        is_whole = each.kind in ("int", "uint", "bool")
        shared = {} if is_whole and has_reals else launch.reference.tolerances
        chosen = shared | launch.reference.buffer_tolerances.get(each.name, {})
        arguments[number] = replace(each, rtol=chosen.get("rtol"), atol=chosen.get("atol"))
    return arguments


def refuse_incomparable(launch: Launch, names: Sequence[str], signature: Signature) -> None:
    total = 0
    for name, parameter in zip(names, signature.parameters, strict=False):
        if parameter.kind != "other" and parameter.lane_bytes not in (1, 2, 4, 8):
            raise LaunchMismatch(
                f"`{name}` of `{launch.kernel}` has a type that NumPy lacks. Remove `reference`."
            )
        if buffer := launch.buffers.get(name):
            total += buffer.size * parameter.lanes * parameter.lane_bytes
    if total > limits.COMPARED_BYTES:
        raise LaunchMismatch(
            f"the buffers of `{launch.label}` hold {limits.describe_bytes(total)}, and the limit "
            f"with a `reference` is {limits.describe_bytes(limits.COMPARED_BYTES)}. "
            "Check a smaller size, and time this one in an entry that has no `reference`."
        )


def as_launched_there(launch: Launch, theirs: Sequence[Launch]) -> Launch:
    """A change may alter a kernel's grid or tile, so the other side's own launch is preferred."""

    def bare_name(each: Launch) -> str:
        return each.kernel.partition("<")[0]

    def likeness(each: Launch) -> tuple[bool, ...]:
        return each == launch, each.label == launch.label, each.kernel == launch.kernel

    alike = [
        each for each in theirs if bare_name(each) == bare_name(launch) and each.args == launch.args
    ]
    return replace(max(alike, key=likeness, default=launch), reference=launch.reference)
