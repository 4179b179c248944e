"""Decides, round by round, whether benchmarks have changed. See docs/internals/methods.md.

A round runs each side once, in a fresh process. benchmarks/false_alarms.py measures these rules.
"""

import math
import random
from collections.abc import Collection, Iterator
from typing import Literal

from gpuci.compare.hodges_lehmann import HodgesLehmann
from gpuci.limits import FEWEST_ROUNDS
from gpuci.results.model import Change

Side = Literal["base", "head"]

# Significance levels, each for one side of an interval.
_INTERVAL_ALPHA = 0.025
_CONFIRM_ALPHA = 0.002
_BEYOND_DOUBT_ALPHA = 0.00001


class SequentialTest:
    """One benchmark's values, which are above zero, and what they show so far."""

    def __init__(self, threshold_percent: float, is_higher_better: bool = False) -> None:
        self.threshold_percent = threshold_percent
        self.values: dict[Side, list[float]] = {"base": [], "head": []}
        self.verdict = Change.INCONCLUSIVE
        self.suspicion: Change | None = None
        self._suspected_after = 0
        self._rise, self._fall = (Change.SLOWER, Change.FASTER)[:: -1 if is_higher_better else 1]
        # The difference between two logarithms gives the ratio of the values.
        self._logs: dict[Side, list[float]] = {"base": [], "head": []}
        share = threshold_percent / 100
        self._floor, self._ceiling = math.log(max(1 - share, 1e-300)), math.log(1 + share)

    @property
    def rounds(self) -> int:
        return len(self.values["base"])

    @property
    def is_open(self) -> bool:
        return self.verdict == Change.INCONCLUSIVE

    def add(self, base: float, head: float) -> None:
        for side, value in zip(self.values, (base, head), strict=True):
            self.values[side].append(value)
            self._logs[side].append(math.log(value))

    def decide(self, suspects: int) -> None:
        """Updates the verdict. `suspects` is how many of the program's benchmarks seem changed."""
        if self.rounds < FEWEST_ROUNDS:
            return
        difference = self._difference()
        low, high = difference.bounds(_INTERVAL_ALPHA)
        seems = self._past_threshold(difference.estimate, difference.estimate)
        if self._floor <= low and high <= self._ceiling:
            self.verdict = Change.SAME
        elif not seems or low <= 0 <= high:
            return
        elif seems != self.suspicion:
            self.suspicion, self._suspected_after = seems, self.rounds
        elif self.seems == seems and self._is_confirmed(suspects):
            self.verdict = seems

    def decide_finally(self) -> None:
        """With no rounds left to confirm a change, all the rounds together must leave no doubt."""
        if self.rounds:
            bounds = self._difference().bounds(_BEYOND_DOUBT_ALPHA)
            self.verdict = self._past_threshold(*bounds) or self.verdict

    def may_be_slower(self, first: tuple[float, float]) -> bool:
        """With too few rounds to test, this goes by the estimate, or by each side's first run."""
        estimate = self._difference().estimate if self.rounds else math.log(first[1] / first[0])
        counts = self.rounds < FEWEST_ROUNDS or Change.SLOWER in (self.suspicion, self.seems)
        return counts and self._past_threshold(estimate, estimate) == Change.SLOWER

    @property
    def seems(self) -> Change | None:
        """The change that the interval shows, confirmed or not."""
        if not self.rounds:
            return None
        return self._past_threshold(*self._difference().bounds(_INTERVAL_ALPHA))

    def change_percent(self) -> tuple[float, tuple[float, float] | None]:
        """The estimated change, and its 95% interval if there are enough rounds for one."""
        difference = self._difference()
        estimate, low, high = (
            100 * math.expm1(each)
            for each in (difference.estimate, *difference.bounds(_INTERVAL_ALPHA))
        )
        return estimate, (low, high) if high < math.inf else None

    def rounds_to_settle(self) -> float:
        """A guess that assumes that the interval narrows with the square root of the rounds."""
        if self.rounds < FEWEST_ROUNDS:
            return 2 * FEWEST_ROUNDS
        difference = self._difference()
        low, high = difference.bounds(_INTERVAL_ALPHA)
        room = min(abs(difference.estimate - edge) for edge in (self._floor, self._ceiling))
        needed = self.rounds * ((high - low) / 2 / room) ** 2 if room else math.inf
        # A change must be confirmed too, and by a stricter test.
        needed *= 1 if self._floor < difference.estimate < self._ceiling else 3
        return max(needed, 1.5 * self.rounds, self.rounds + FEWEST_ROUNDS)

    def _is_confirmed(self, suspects: int) -> bool:
        """Uses only the rounds after the suspicion, since the earlier rounds raised it."""
        if self.rounds == self._suspected_after:
            return False
        bounds = self._difference(self._suspected_after).bounds(_CONFIRM_ALPHA / suspects)
        return self._past_threshold(*bounds) == self.suspicion

    def _past_threshold(self, low: float, high: float) -> Change | None:
        return self._rise if low > self._ceiling else self._fall if high < self._floor else None

    def _difference(self, start: int = 0) -> HodgesLehmann:
        return HodgesLehmann(self._logs["base"][start:], self._logs["head"][start:])


def schedule(
    tests: Collection[SequentialTest], most_rounds: int, rng: random.Random
) -> Iterator[list[Side]]:
    """Yields the order of each round that is needed. Add a round's values before the next."""
    order: list[Side] = ["base", "head"]
    for number in range(1, most_rounds + 1):
        if not any(test.is_open for test in tests):
            return
        # Each side goes first in one of every two rounds, so that a drift favours neither.
        order = rng.sample(order, 2) if number % 2 else order[::-1]
        yield order
        if number % 2 == 0:
            suspects = sum(bool(test.suspicion) for test in tests)
            for test in (test for test in tests if test.is_open):
                test.decide(suspects)
    for test in (test for test in tests if test.is_open):
        test.decide_finally()
