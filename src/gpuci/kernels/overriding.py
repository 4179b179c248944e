"""Settles two lists of flags that both set one macro, or one option that has a single value."""

import re
from collections.abc import Sequence

from gpuci.target_tools.flags import options

# nvcc's options with one value, which may follow as a word of its own.
_WITH_VALUE = "maxrregcount|fmad|ftz|prec-div|prec-sqrt|default-stream"
_SINGLE = re.compile(
    rf"--?(std|rdc|x|ffp-contract|{_WITH_VALUE})(?:=|$)|-(O)\w?$|-f(?:no-)?(gpu-rdc|fast-math)$"
)


def with_values_joined(flags: Sequence[str]) -> list[str]:
    """Writes `-maxrregcount 64` as one word."""
    words = iter(flags)
    return [
        f"{word}={next(words, '')}" if re.fullmatch(f"--?({_WITH_VALUE})", word) else word
        for word in words
    ]


def not_overridden(flags: Sequence[str], by: Sequence[str]) -> list[str]:
    """The flags, less those whose setting the other flags also make."""
    taken = {_setting(each.name, each.value) for each in options(by)} - {None}
    own = options(with_values_joined(flags))
    kept = (each for each in own if _setting(each.name, each.value) not in taken)
    return [word for option in kept for word in option.words]


def _setting(name: str, value: str) -> str | None:
    if name in ("-D", "-U"):
        # -DA,B defines two macros, and must stay for the sake of either.
        return None if re.search(r"(?<!\\),", value) else "#" + re.split(r"[=(]", value)[0]
    single = _SINGLE.match(name)
    return single and "".join(single.groups(""))
