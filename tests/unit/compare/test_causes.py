"""The likely cause of a benchmark's change."""

import pytest

from gpuci.compare.causes import likely_causes
from support.results import job


def side(registers, sectors):
    resources = [
        {
            "kernel": "ns::scale<float>",
            "registers": registers,
            "occupancy_percent": 3200 / registers,
        },
        {"kernel": "still", "registers": 8},
    ]
    counts = [{"kernel": "copy n=32", "launches": 1, "global_requests": 2, "sectors": sectors}]
    return {"resources": resources, "counts": counts}


SCALE = "ns::scale<float>: registers 32 -> 64, occupancy 100% -> 50%"
COPY = "copy n=32: sectors a request 4 -> 16.5"


@pytest.mark.parametrize(
    ("name", "causes"),
    [("scale n=8", [SCALE]), ("copy n=32", [COPY]), ("still", []), ("total", [SCALE, COPY])],
)
def test_only_the_kernel_that_a_benchmark_is_named_after_is_blamed(name, causes):
    changed = job("k.cu", base={"state": "compared", **side(32, 8)}, **side(64, 33))
    assert likely_causes(changed, name) == causes


def test_a_new_kernel_is_no_cause():
    new = job("k.cu", base={"state": "compared", "resources": [], "counts": []}, **side(64, 33))
    assert likely_causes(new, "total") == []
