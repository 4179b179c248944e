import pytest

from gpuci import archs


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *((text, "sm_90") for text in ("90", "9.0", "SM90", "sm-90", "compute_90", "NVIDIA H100")),
        ("9.0a", "sm_90a"),
        ("12.1", "sm_121"),
        ("sm_120f", "sm_120f"),
        ("RTX 4090", "sm_89"),
        ("AMD Instinct MI300X", "gfx942"),
        ("GFX90A", "gfx90a"),
        ("gfx90a:xnack+", "gfx90a:xnack+"),
        ("gfx11-generic", "gfx11-generic"),
        ("80;90, RTX 5090,", "sm_80 sm_90 sm_120"),
        ("7.5 8.0 gfx942", "sm_75 sm_80 gfx942"),
    ],
)
def test_spellings(text, meant):
    assert archs.parse_list(text) == meant.split()


@pytest.mark.parametrize("text", ["sm_9", "gfx", "h1000", "sm_90; rm", "native", "gfx90a:x"])
def test_what_is_no_architecture(text):
    with pytest.raises(ValueError, match="is not an architecture"):
        archs.parse(text)
