import os

import engine
import pytest

# Higher levels try more sizes.
SIZES = [10**power for power in range(int(os.environ["GPUCI_LEVEL"]))]


@pytest.mark.parametrize("size", SIZES)
def test_it_sums_to_one(size):
    assert sum(engine.softmax(list(range(size)))) == pytest.approx(1)
