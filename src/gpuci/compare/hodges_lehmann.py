"""How far one sample lies from another: the Hodges-Lehmann estimate, with Mann-Whitney's bounds."""

import bisect
import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.stats import mannwhitneyu

_MOST_EXACT = 50


class HodgesLehmann:
    """Of `head` from `base`, which are equally long. It assumes nothing of the noise's shape."""

    def __init__(self, base: Sequence[float], head: Sequence[float]) -> None:
        self._size = len(base)
        self._differences = np.sort(np.subtract.outer(head, base), axis=None)

    @property
    def estimate(self) -> float:
        middle = len(self._differences) // 2
        return float(self._differences[middle] + self._differences[~middle]) / 2

    def bounds(self, alpha: float) -> tuple[float, float]:
        """The shifts that neither one-sided test rejects. Each is wrong with chance `alpha`."""
        rank = _critical_u(self._size, alpha)
        if rank < 0:
            return -math.inf, math.inf
        return float(self._differences[rank]), float(self._differences[~rank])


@functools.cache
def _critical_u(size: int, alpha: float) -> int:
    """The greatest U that is significant, or -1 if the samples are too small for any to be."""
    method: Literal["exact", "asymptotic"] = "exact" if size <= _MOST_EXACT else "asymptotic"

    def p_value(u: int) -> float:
        above_all, rest = divmod(u, size)
        sample = [*[size] * above_all, rest - 0.5, *[-1] * (size - above_all - 1)]
        distinct = [value + number / (4 * size) for number, value in enumerate(sample)]
        return float(mannwhitneyu(distinct, range(size), alternative="less", method=method).pvalue)

    return bisect.bisect(range(size * size // 2), alpha, key=p_value) - 1
