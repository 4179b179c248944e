"""How far one sample lies from another: the Hodges-Lehmann estimate, with Mann-Whitney's bounds."""

import bisect
import functools
import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import NormalDist

import numpy as np

# Larger samples use the normal approximation.
_MOST_EXACT = 50


class HodgesLehmann:
    """The shift from `base` to `head`, two samples of one size. The noise may have any shape."""

    def __init__(self, base: Sequence[float], head: Sequence[float]) -> None:
        self._size = len(base)
        self._differences = np.sort(np.subtract.outer(head, base), axis=None)

    @property
    def estimate(self) -> float:
        middle = len(self._differences) // 2
        return float(self._differences[middle] + self._differences[~middle]) / 2

    def bounds(self, alpha: float) -> tuple[float, float]:
        """The range of shifts that neither one-sided test rejects, each at level `alpha`."""
        rank = _critical_u(self._size, alpha)
        if rank < 0:
            return -math.inf, math.inf
        return float(self._differences[rank]), float(self._differences[~rank])


@functools.cache
def _critical_u(size: int, alpha: float) -> int:
    """The greatest U that is significant, or -1 if the samples are too small for any to be."""
    if size <= _MOST_EXACT:
        return bisect.bisect(_exact_p_values(size), alpha) - 1
    u = NormalDist(size**2 / 2, size * math.sqrt((2 * size + 1) / 12))
    return max(math.floor(u.inv_cdf(alpha) - 0.5), -1)  # with the continuity correction


@functools.cache
def _exact_p_values(size: int) -> list[float]:
    """P(U <= u) for each u below the mean, if both samples come from one distribution.

    The orderings that give each U are counted by the coefficients of a polynomial in q: the
    product of (1 - q^(size + i)) / (1 - q^i), for i from 1 to size.
    """
    counts = [1] + [0] * (size**2 // 2 - 1)
    for i in range(1, size + 1):
        for u in reversed(range(size + i, len(counts))):
            counts[u] -= counts[u - size - i]
        for u in range(i, len(counts)):
            counts[u] += counts[u - i]
    orderings = math.comb(2 * size, size)
    return [count / orderings for count in accumulate(counts)]
