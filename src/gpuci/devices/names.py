"""Decides whether a GPU is the one that somebody named."""

import re

_BRANDS = frozenset(
    {"nvidia", "geforce", "tesla", "quadro", "q", "gpu", "generation", "amd", "radeon", "instinct"}
)
# After a model's number, these make it another card.
_VARIANTS = frozenset({"ti", "super", "laptop", "d", "xt", "xtx", "gre"})


def model_words(name: str) -> list[str]:
    text = re.sub(r"(\d) ?gi?b\b", r"\1gb", re.sub(r"[\W_]+", " ", name.lower()))
    # People run words together: RTX4090, 3080Ti, TeslaT4.
    text = re.sub(
        r"\b(nvidia)?(geforce|tesla|quadro)?(rtx|gtx|rx(?=\d))?(pro(?=\d))?", r"\1 \2 \3 \4 ", text
    )
    text = re.sub(r"(?<=\d{4})s\b", " super", text)
    text = re.sub(r"(?<=\d)(ti|super|ada|xtx?\b|d\b|sxm|pcie|nvl)", r" \1", text)
    text = text.replace("tisuper", "ti super")
    return [word for word in text.split() if word not in _BRANDS]


def names_gpu(wanted: str, found: str) -> bool:
    """`4090` and `RTX_4090` name a GeForce RTX 4090, but `A10` does not name an A100."""
    asked, actual = model_words(wanted), model_words(found)
    # The driver calls SXM boards "SXM4" or, from the H100 on, says nothing of the board at all.
    if not {"pcie", "nvl"} & set(actual):
        asked = [word for word in asked if not word.startswith("sxm")]
    # Nor does it always give the memory.
    if not any(word.endswith("gb") for word in actual):
        asked = [word for word in asked if not re.fullmatch(r"\d+gb", word)]
    names_a_model = any(map(str.isdigit, "".join(asked)))
    same_variant = _VARIANTS.intersection(actual) <= set(asked) or not names_a_model
    return set(asked) <= set(actual) and same_variant
