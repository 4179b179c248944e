"""Decides, round by round, whether benchmarks have changed. See docs/reference/comparing.md.

A round is one fresh process a side. benchmarks/false_alarms.py measures these rules.
"""

import math
import random
from collections.abc import Collection, Iterator
from typing import Literal

from gpuci.compare.hodges_lehmann import HodgesLehmann
from gpuci.limits import FEWEST_ROUNDS
from gpuci.results.model import Change

Side = Literal["base", "head"]

# Each is for one side of an interval.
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
        # In logarithms, a shift is a ratio.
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

    def look(self, suspects: int) -> None:
        """`suspects` is how many of the benchmarks that run with it have come under suspicion."""
        if self.rounds < FEWEST_ROUNDS:
            return
        shift = self._shift()
        low, high = shift.bounds(_INTERVAL_ALPHA)
        seems = self._past_threshold(shift.estimate, shift.estimate)
        if self._floor <= low and high <= self._ceiling:
            self.verdict = Change.SAME
        elif not seems or low <= 0 <= high:
            return
        elif seems != self.suspicion:
            self.suspicion, self._suspected_after = seems, self.rounds
        elif self.seems == seems and self._is_confirmed(suspects):
            self.verdict = seems

    def last_look(self) -> None:
        """No rounds are left to confirm a change, so all of them together must leave no doubt."""
        if self.rounds:
            bounds = self._shift().bounds(_BEYOND_DOUBT_ALPHA)
            self.verdict = self._past_threshold(*bounds) or self.verdict

    def may_be_slower(self, first: tuple[float, float]) -> bool:
        """Until the rounds can show anything, their estimate must do, or each side's first run."""
        estimate = self._shift().estimate if self.rounds else math.log(first[1] / first[0])
        is_heeded = self.rounds < FEWEST_ROUNDS or Change.SLOWER in (self.suspicion, self.seems)
        return is_heeded and self._past_threshold(estimate, estimate) == Change.SLOWER

    @property
    def seems(self) -> Change | None:
        """What the interval says, confirmed or not."""
        return self._past_threshold(*self._shift().bounds(_INTERVAL_ALPHA)) if self.rounds else None

    def change_percent(self) -> tuple[float, tuple[float, float] | None]:
        """With its 95% interval, if there are enough rounds for one."""
        shift = self._shift()
        estimate, low, high = (
            100 * math.expm1(each) for each in (shift.estimate, *shift.bounds(_INTERVAL_ALPHA))
        )
        return estimate, (low, high) if high < math.inf else None

    def rounds_to_settle(self) -> float:
        """A guess, from an interval that narrows with the square root of the rounds."""
        if self.rounds < FEWEST_ROUNDS:
            return 2 * FEWEST_ROUNDS
        shift = self._shift()
        low, high = shift.bounds(_INTERVAL_ALPHA)
        room = min(abs(shift.estimate - edge) for edge in (self._floor, self._ceiling))
        needed = self.rounds * ((high - low) / 2 / room) ** 2 if room else math.inf
        # A change must be confirmed too, and by a stricter test.
        needed *= 1 if self._floor < shift.estimate < self._ceiling else 3
        return max(needed, 1.5 * self.rounds, self.rounds + FEWEST_ROUNDS)

    def _is_confirmed(self, suspects: int) -> bool:
        """By the rounds since the suspicion alone, which did nothing to raise it."""
        if self.rounds == self._suspected_after:
            return False
        bounds = self._shift(self._suspected_after).bounds(_CONFIRM_ALPHA / suspects)
        return self._past_threshold(*bounds) == self.suspicion

    def _past_threshold(self, low: float, high: float) -> Change | None:
        return self._rise if low > self._ceiling else self._fall if high < self._floor else None

    def _shift(self, start: int = 0) -> HodgesLehmann:
        return HodgesLehmann(self._logs["base"][start:], self._logs["head"][start:])


def schedule(
    trials: Collection[SequentialTest], most_rounds: int, chance: random.Random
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
            suspects = sum(bool(trial.suspicion) for trial in trials)
            for trial in (trial for trial in trials if trial.is_open):
                trial.look(suspects)
    for trial in (trial for trial in trials if trial.is_open):
        trial.last_look()
