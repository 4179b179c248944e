"""Checks JSON against a shape.

A shape is a type, a set of strings, a range, a pattern, a tuple of choices, [shape] for a list,
{str: shape} for a map, or a dict of fields, of which those that end in ! are required.
"""

import re

NUMBER = (int, float)
PUBLIC_KEY = re.compile(r"(ssh-(ed25519|rsa)|ecdsa-\S+) AAAA[\w+/=]+( .*)?\n?")


def text(least, most=""):
    return re.compile(f".{{{least},{most}}}", re.DOTALL)


def at_least(least):
    return range(least, 2**31)


def problems(value, shape, at="$"):
    match shape, value:
        case dict(), dict():
            return _field_problems(value, shape, at)
        case [inner], list() if isinstance(shape, list):
            return [each for item in value for each in problems(item, inner, f"{at}[]")]
        case tuple(), _:
            fits = any(not problems(value, choice) for choice in shape)
        case set(), str():
            fits = value in shape
        case range(), _:
            fits = type(value) is int and value in shape
        case re.Pattern(), str():
            fits = shape.fullmatch(value)
        case _:
            fits = type(value) is shape
    return [] if fits else [f"{at}: {value!r} is not allowed"]


def _field_problems(value, shape, at):
    fields = {name.rstrip("!"): inner for name, inner in shape.items() if name is not str}
    required = [name for name in fields if f"{name}!" in shape]
    found = [f"{at}: {name!r} is missing" for name in required if name not in value]
    for name, item in value.items():
        inner = fields.get(name, shape.get(str))
        found += problems(item, inner, f"{at}.{name}") if inner else [f"{at}: {name!r} is unknown"]
    return found
