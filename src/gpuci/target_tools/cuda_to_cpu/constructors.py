"""Joins a constructor's member initializers, where they differ between host and device code."""

from __future__ import annotations

from ..cxx.declarations import Declaration, walk
from ..cxx.edits import RUNTIME
from ..cxx.functions import scope_names
from ..cxx.tokens import Source
from .variables import variables_in


def before_initializers(source: Source, declaration: Declaration) -> range:
    """The declaration's head, without any member initializers."""
    head = declaration.head
    if declaration.parameters is None or declaration.body is None:
        return head
    rest = source.top_level(range(declaration.parameters.stop + 1, head.stop))
    return range(head.start, next((at for at in rest if source.at(at) == ":"), head.stop))


def choose_initializers(
    host: Source, scope: list[Declaration], ours: Declaration, device: Source, theirs: Declaration
) -> dict[range, str] | None:
    """For each of the host's initializers that differs, one that chooses at run time.

    None if the passes do not initialize the same members.
    """
    on_host, on_device = _initializers(host, ours), _initializers(device, theirs)
    if on_host.keys() != on_device.keys():
        return None
    chosen = {}
    for name, value in on_host.items():
        if host.texts(value) != device.texts(on_device[name]):
            # Both sides are values of the member's own type, so nothing is converted or copied.
            kind = f"decltype(this->{name})" if name in _fields(host, scope, ours) else name
            sides = f"{kind}{device.spell(on_device[name])} : {kind}{host.spell(value)}"
            chosen[value] = f"({RUNTIME}on_device() ? {sides})"
    return chosen


def _initializers(source: Source, function: Declaration) -> dict[str, range]:
    """The name of each member or base, and its arguments with their brackets."""
    span = range(before_initializers(source, function).stop + 1, function.head.stop)
    return {
        source.spell(range(each.start, opening)): range(opening, each.stop)
        for each in (source.split_commas(span) if span else ())
        for opening in [source.partner(each.stop - 1)]
    }


def _fields(source: Source, scope: list[Declaration], constructor: Declaration) -> set[str]:
    name = [at for at in source.outside_angles(constructor.name) if source.is_name(at)][-1]
    return {
        source.at(variable.name)
        for owner, _ in walk(scope)
        if owner.children and scope_names(source, owner) == (source.at(name),)
        for member, _ in walk(owner.children)
        for variable in variables_in(source, member)
    }
