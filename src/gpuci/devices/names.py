"""Decides whether a GPU is the one that somebody named."""

import re

_BRANDS = frozenset(
    {"nvidia", "geforce", "tesla", "quadro", "amd", "radeon", "instinct"}
    | {"q", "gpu", "generation", "edition"}
)
# After a model's number, each of these words means a different card.
_VARIANTS = frozenset({"ti", "super", "laptop", "d", "xt", "xtx", "gre"})
# Words that clouds use to tell their machines apart, and that no driver reports.
_SELLERS_WORDS = frozenset({"mega", "nvlink", "oam"})
# Applied in order, these give people's, clouds' and drivers' spellings one form.
_RESPELLINGS = {
    r"[\W_]+": " ",
    r"(\d) ?gi?b\b": r"\1gb",
    # Words that were run together: RTX4090, 3080Ti, TeslaT4, 3g40gb.
    r"\b(nvidia)?(geforce|tesla|quadro|instinct)?(rtx|gtx|rx(?=\d))?(pro(?=\d))?": r"\1 \2 \3 \4 ",
    r"(?<=\d)(ti|super|ada|xtx?\b|d\b|sxm|pcie|nvl)": r" \1",
    r"\b(\dg)(?=\d+gb)": r"\1 ",
    r" +": " ",
    r"tisuper": "ti super",
    r"(?<=pro \d{4}) ?se?\b": " server",
    r"(?<=\d{4}) ?s\b": " super",
    r"\bw[sk]\b": "workstation",
    r"\bmax ?q( workstation)?\b": "maxq",
    r"\bmobile\b": "laptop",
    r"\brtx pro \d+": r"\g<0> blackwell",
    r"\b[12347]g\b": r"mig \g<0>",
    r"(?<=gh200) (120|480)gb": "",  # the memory of its CPU
}
# The 3g of 3g.40gb, which is 3 of a card's 7 compute slices.
_is_profile = re.compile("[12347]g").fullmatch
_is_memory = re.compile(r"\d+gb").fullmatch


def model_words(name: str) -> list[str]:
    text = name.lower()
    for pattern, spelling in _RESPELLINGS.items():
        text = re.sub(pattern, spelling, text)
    return [word for word in dict.fromkeys(text.split()) if word not in _BRANDS]


def names_offer(wanted: str, offered: str) -> bool:
    """For a name in a cloud's catalogue, or a Slurm type."""
    return _fits(set(model_words(wanted)), set(model_words(offered)))


def names_gpu(wanted: str, found: str) -> bool:
    """For the driver's name.

    `4090` and `RTX_4090` name a GeForce RTX 4090, but `A10` does not name an A100.
    """
    asked, actual = set(model_words(wanted)) - _SELLERS_WORDS, set(model_words(found))
    # A container that is given a slice is told about the whole card.
    if "mig" in asked and not any(map(_is_profile, actual)):
        asked = {word for word in asked if not _is_profile(word) and not _is_memory(word)}
        actual.add("mig")
    return _fits(asked, actual)


def _fits(asked: set[str], actual: set[str]) -> bool:
    # The driver calls SXM boards "SXM4" or, from the H100 on, says nothing of the board at all.
    if not {"pcie", "nvl"} & actual:
        asked = {word for word in asked if not word.startswith("sxm")}
    # The driver does not always give the memory either.
    if not any(map(_is_memory, actual)):
        asked = {word for word in asked if not _is_memory(word)}
    names_a_model = any(map(str.isdigit, "".join(asked)))
    same_variant = _VARIANTS & actual <= asked or not names_a_model
    # A MIG slice is only a part of its card.
    return asked <= actual and same_variant and ("mig" in asked) == ("mig" in actual)
