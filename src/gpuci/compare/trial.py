"""Decides, round by round, whether benchmarks have changed. See docs/comparing.md for the method.

A round is one fresh process a side. benchmarks/false_alarms.py measures these rules.
"""

import math
import random
from collections.abc import Collection, Iterator
from typing import Literal

from gpuci.compare.shift import Shift
from gpuci.limits import FEWEST_ROUNDS
from gpuci.results.model import Change

Side = Literal["base", "head"]

# Each is for one side of an interval.
_INTERVAL_ALPHA = 0.025
_CONFIRM_ALPHA = 0.002


class Trial:
    """One benchmark's values, which are above zero, and what they show so far."""

    def __init__(self, threshold_percent: float, is_higher_better: bool = False) -> None:
        self.threshold_percent = threshold_percent
        self.values: dict[Side, list[float]] = {"base": [], "head": []}
        self.verdict = Change.INCONCLUSIVE
        # Costs are logarithms, so that a shift is a ratio, and a greater one is worse.
        self._sign = -1 if is_higher_better else 1
        self._threshold = math.log1p(threshold_percent / 100)
        self._costs: dict[Side, list[float]] = {"base": [], "head": []}
        self._suspicion: Change | None = None
        self._suspected_after = 0

    @property
    def rounds(self) -> int:
        return len(self.values["base"])

    @property
    def is_open(self) -> bool:
        return self.verdict == Change.INCONCLUSIVE

    @property
    def is_suspect(self) -> bool:
        return self._suspicion is not None

    def add(self, base: float, head: float) -> None:
        for side, value in zip(self.values, (base, head), strict=True):
            self.values[side].append(value)
            self._costs[side].append(self._sign * math.log(value))

    def look(self, suspects: int) -> None:
        """`suspects` is how many of the benchmarks that run with it have come under suspicion."""
        if self.rounds < FEWEST_ROUNDS:
            return
        shift, threshold = self._shift(), self._threshold
        low, high = shift.bounds(_INTERVAL_ALPHA)
        if -threshold <= low and high <= threshold:
            self.verdict = Change.SAME
        elif abs(shift.estimate) > threshold and (low > 0 or high < 0):
            seems = Change.SLOWER if low > 0 else Change.FASTER
            if seems != self._suspicion:
                self._suspicion, self._suspected_after = seems, self.rounds
            elif (low > threshold or high < -threshold) and self._is_confirmed(suspects):
                self.verdict = seems

    def change_percent(self) -> tuple[float, tuple[float, float] | None]:
        """Of the value itself, with its 95% interval if there are enough rounds for one."""
        shift = self._shift()
        estimate, *bounds = (
            100 * math.expm1(self._sign * each)
            for each in (shift.estimate, *shift.bounds(_INTERVAL_ALPHA))
        )
        return estimate, (min(bounds), max(bounds)) if max(bounds) < math.inf else None

    def rounds_to_settle(self) -> float:
        """A guess, from an interval that narrows with the square root of the rounds."""
        if self.rounds < FEWEST_ROUNDS:
            return 2 * FEWEST_ROUNDS
        shift = self._shift()
        low, high = shift.bounds(_INTERVAL_ALPHA)
        room = abs(abs(shift.estimate) - self._threshold)
        needed = self.rounds * ((high - low) / 2 / room) ** 2 if room else math.inf
        return max(needed, 1.5 * self.rounds, self.rounds + FEWEST_ROUNDS)

    def _is_confirmed(self, suspects: int) -> bool:
        """By the rounds since the suspicion alone, which did nothing to raise it."""
        if self.rounds == self._suspected_after:
            return False
        low, high = self._shift(self._suspected_after).bounds(_CONFIRM_ALPHA / suspects)
        return low > 0 if self._suspicion == Change.SLOWER else high < 0

    def _shift(self, start: int = 0) -> Shift:
        return Shift(self._costs["base"][start:], self._costs["head"][start:])


def schedule(
    trials: Collection[Trial], most_rounds: int, chance: random.Random
) -> Iterator[list[Side]]:
    """The order of each round, for as long as one is needed. Add its values before the next."""
    order: list[Side] = ["base", "head"]
    for number in range(1, most_rounds + 1):
        if not any(trial.is_open for trial in trials):
            return
        # Of every two rounds each side starts one, so that a drift favours neither.
        order = chance.sample(order, 2) if number % 2 else order[::-1]
        yield order
        if number % 2 == 0:
            suspects = sum(trial.is_suspect for trial in trials)
            for trial in (trial for trial in trials if trial.is_open):
                trial.look(suspects)
