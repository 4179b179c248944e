"""Vast.ai's search takes only exact names, such as RTX 4090, Tesla T4 and A100 SXM4."""

import re

from gpuci.devices.names import model_words

_SERIES = ("", "RTX ", "Tesla ", "Q RTX ", "GTX ", "Quadro ", "RX ", "Instinct")
_BOARDS = ("", " SXM", " SXM4", " PCIE", " NVL")
_EDITIONS = ("", " S", " WS", " Max-Q")
_OMITTED = r"[rg]tx|rx|\d+gb|hbm\w+|sxm\d?|blackwell"
_SPELLINGS = {
    r" TI SUPER": "S Ti",
    r"(?<=16\d0) SUPER| SERVER": " S",
    r" SUPER": "S",
    r" TI\b": " Ti",
    r" ADA": "Ada",
    r" D\b": "D",
    r" WORKSTATION": " WS",
    r" MAXQ": " Max-Q",
    r"(?<=PRO \d{4}) LAPTOP": " Mobile",
    r" LAPTOP": " laptop",
    r"A10G": "A10g",
}


def names_for(gpu: str) -> list[str]:
    """Every name that Vast.ai may have for this GPU. Offers are compared exactly afterwards."""
    model = " ".join(word.upper() for word in model_words(gpu) if not re.fullmatch(_OMITTED, word))
    for ours, theirs in _SPELLINGS.items():
        model = re.sub(ours, theirs, model)
    endings = _EDITIONS if model.startswith("PRO ") else _BOARDS
    names = (series + model + ending for series in _SERIES for ending in endings)
    return list(dict.fromkeys([gpu.replace("_", " "), *names]))
