"""GPU architectures: how people write them, and which compiler first had each."""

import re
from collections.abc import Sequence
from typing import Literal

from gpuci.errors import did_you_mean

Language = Literal["cuda", "hip"]

VENDORS: dict[Language, str] = {"cuda": "NVIDIA", "hip": "AMD"}
# What `gpuci build` takes when nothing names any.
USUAL: dict[Language, tuple[str, ...]] = {
    "cuda": ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"),
    "hip": ("gfx90a", "gfx942", "gfx950"),
}
# What the cpu target imitates when nothing names an architecture.
ON_CPU: dict[Language, str] = {"cuda": "sm_80", "hip": "gfx942"}

_CARDS = {
    "sm_60": "p100",
    "sm_70": "v100",
    "sm_75": "t4 2080 2080ti",
    "sm_80": "a100 a30",
    "sm_86": "a10 a10g a40 a6000 3060 3070 3080 3090",
    "sm_89": "l4 l40 l40s 4060 4070 4080 4090",
    "sm_90": "h100 h200 h800 gh200",
    "sm_100": "b100 b200 gb200",
    "sm_103": "b300 gb300",
    "sm_120": "5060 5070 5080 5090",
    "sm_121": "gb10",
    "gfx906": "mi50 mi60",
    "gfx908": "mi100",
    "gfx90a": "mi210 mi250 mi250x",
    "gfx942": "mi300 mi300a mi300x mi325x",
    "gfx950": "mi350x mi355x",
    "gfx1100": "7900xt 7900xtx w7900",
    "gfx1201": "9070 9070xt r9700",
}
_BY_CARD = {card: arch for arch, cards in _CARDS.items() for card in cards.split()}
_NEEDS = {
    "CUDA 11.8 or older": "sm_35 sm_37",
    "CUDA 12.9 or older": "sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72",
    "CUDA 10.0 or newer": "sm_75",
    "CUDA 11.0 or newer": "sm_80",
    "CUDA 11.1 or newer": "sm_86",
    "CUDA 11.4 or newer": "sm_87",
    "CUDA 11.8 or newer": "sm_89 sm_90",
    "CUDA 12.0 or newer": "sm_90a",
    "CUDA 12.8 or 12.9; later ones call it sm_110": "sm_101 sm_101a",
    "CUDA 12.8 or newer": "sm_100 sm_100a sm_120 sm_120a",
    "CUDA 12.9 or newer": "sm_100f sm_103 sm_103a sm_103f sm_120f sm_121 sm_121a sm_121f",
    "CUDA 13.0 or newer": "sm_88 sm_110 sm_110a sm_110f",
    "a ROCm with clang 13 or newer": "gfx90a",
    "a ROCm with clang 15 or newer": "gfx1100 gfx1101 gfx1102 gfx1103",
    "a ROCm with clang 17 or newer": "gfx942 gfx1150 gfx1151",
    "a ROCm with clang 18 or newer": "gfx1200 gfx1201",
    "a ROCm with clang 20 or newer": "gfx950",
    "a ROCm with clang 21 or newer": "gfx1250",
}
_NVIDIA = re.compile(r"(?:sm|compute)?([1-9][0-9]?)\.?([0-9][af]?)")
_AMD = re.compile(r"gfx(?:[0-9]{2,3}[0-9a-f]|[0-9-]+-generic)(?::(?:xnack|sramecc)[+-])*")


def parse(text: str) -> str:
    """`90`, `9.0` and `H100` are all sm_90. Raises ValueError, with a message for the user."""
    folded = re.sub(r"[\s_]|^sm-", "", text.lower())
    if card := of_card(text):
        return card
    if _AMD.fullmatch(folded):
        return folded
    if match := _NVIDIA.fullmatch(folded):
        return f"sm_{match[1]}{match[2]}"
    hint = did_you_mean(text, [*_CARDS, *_BY_CARD])
    fix = hint if hint.endswith("?") else "Write it like sm_90, sm_90a, gfx942 or H100."
    raise ValueError(f"`{text}` is not an architecture. {fix}")


def parse_list(text: str) -> list[str]:
    return [parse(part) for part in split(text)]


def split(text: str) -> list[str]:
    """As people and CMake list them: with commas, semicolons or, between numbers, spaces."""
    parts = re.split(r"[,;]|(?<=[\daf+])\s+(?=sm_|gfx|\d+\.?\d\b)", text.strip())
    return [part.strip() for part in parts if part.strip()]


def of_card(name: str) -> str | None:
    brands = r"[\s_-]|nvidia|geforce|tesla|rtx|amd|instinct|radeon|rx"
    return _BY_CARD.get(re.sub(brands, "", name.lower()))


def language_of(arch: str) -> Language:
    return "hip" if arch.startswith("gfx") else "cuda"


def base(arch: str) -> str:
    """Without a variant's letter or a feature: the GPU that the code is for."""
    return arch.partition(":")[0] if language_of(arch) == "hip" else arch.rstrip("af")


def number(arch: str) -> int:
    """Orders one vendor's architectures: 90 for sm_90a, 0x942 for gfx942."""
    digits = re.match(r"sm_(\d+)|gfx([0-9a-f]+)", arch)
    assert digits
    return int(digits[1]) if digits[1] else int(digits[2], 16)


def order(arch: str) -> tuple[str, int, str]:
    """It takes any text, since a saved result may hold any."""
    is_known = re.match(r"sm_\d{1,9}(?!\d)|gfx[0-9a-f]", arch)
    return language_of(arch), number(arch) if is_known else 0, arch


def within(arch: str, limit: Sequence[str]) -> str | None:
    """The form of `arch` that a file limited to these is built as, if it is built for it at all.

    `sm_80+` is sm_80 and all later ones. A file for sm_90a takes a request for sm_90.
    """
    if not limit or arch in limit or base(arch) in limit:
        return arch
    for allowed in limit:
        if is_open_ended(allowed):
            if language_of(allowed) == language_of(arch) and number(arch) >= number(allowed):
                return arch
        elif base(allowed) == arch:
            return allowed
    return None


def satisfies(held: str, wanted: str) -> bool:
    """Code for a variant, such as sm_90a, is code for that GPU. It does not work the other way."""
    return base(held) == wanted or sorted(held.split(":")) == sorted(wanted.split(":"))


def is_open_ended(arch: str) -> bool:
    return arch.endswith("+") and ":" not in arch


def first(limit: str) -> str:
    return limit.removesuffix("+") if is_open_ended(limit) else limit


def wavefront(arch: str) -> int:
    """AMD's gfx9 has 64 lanes. From gfx10 on, and on every NVIDIA GPU, there are 32."""
    return 64 if re.match("gfx[6-9]", arch) else 32


def needs(arch: str) -> str | None:
    wanted = arch.partition(":")[0]
    return next((version for version, each in _NEEDS.items() if wanted in each.split()), None)
