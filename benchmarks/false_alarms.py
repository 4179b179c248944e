"""How often `--base` fails in error, and how often it misses: a seeded simulation of its own rules.

    python benchmarks/false_alarms.py [RUNS]

Each run has 50 benchmarks, with 1% noise between processes and a 2% threshold. Every case is tried
with them all in one program, and with each in its own. The worse of the two figures counts.
"""

import random
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from gpuci.compare.sequential_test import SequentialTest, schedule
from gpuci.config.regression import Regression

BENCHMARKS, NOISE = 50, 0.01
DEFAULTS = Regression()
PROCESSES = 2 * DEFAULTS.max_rounds


def normal(rng):
    """Like the others, a factor for each process in turn, and each benchmark."""
    return 1 + NOISE * rng.standard_normal((PROCESSES, BENCHMARKS))


def heavy_tailed(rng):
    return np.exp(NOISE * rng.standard_t(2, (PROCESSES, BENCHMARKS)))


def two_mode(rng):
    return normal(rng) * np.where(rng.random((PROCESSES, BENCHMARKS)) < 0.3, 1.13, 1)


def drifting(rng):
    """The GPU slows by 10% as it warms up, and wanders by 0.5% a process."""
    warming = 0.1 * (1 - np.exp(-np.arange(PROCESSES) / 20))
    wandering = np.cumsum(0.005 * rng.standard_normal(PROCESSES))
    return normal(rng) * np.exp(warming + wandering)[:, None]


class Run(NamedTuple):
    fails: bool
    # The verdict on the first benchmark, which is the one that may be slower.
    verdict: str
    rounds: float
    unsettled: int


def run(noise, slowed, slowdown, programs, seed):
    factors, order = noise(np.random.default_rng(seed)).tolist(), random.Random(seed)
    tests, rounds = [SequentialTest(DEFAULTS.threshold) for _ in range(BENCHMARKS)], 0
    for numbers in np.array_split(range(BENCHMARKS), programs):
        own, processes = {int(number): tests[number] for number in numbers}, iter(factors)
        for sides in schedule(own.values(), DEFAULTS.max_rounds, order):
            times = dict(zip(sides, processes, strict=False))
            rounds += 1
            for number, test in own.items():
                if test.is_open:
                    head = times["head"][number] * (1 + slowdown * (number < slowed))
                    test.add(times["base"][number], head)
    verdicts = [test.verdict for test in tests]
    return Run("slower" in verdicts, verdicts[0], rounds / programs, verdicts.count("inconclusive"))


def fails(each):
    return 100 * each.fails


def named(each):
    return 100 * (each.verdict == "slower")


def called_same(each):
    return 100 * (each.verdict == "same")


def rounds(each):
    return each.rounds


# Each figure's name, how a run gives it, which of two is the worse, and its target.
FALSE_ALARMS = ("% of runs fail", fails, max, 0.5)
# The noise, how many benchmarks are slower and by how much, and the figures.
CASES = [
    (normal, 0, 0, [FALSE_ALARMS, ("rounds", rounds, max, 15)]),
    (heavy_tailed, 0, 0, [FALSE_ALARMS]),
    (two_mode, 0, 0, [FALSE_ALARMS]),
    (drifting, 0, 0, [FALSE_ALARMS]),
    (normal, BENCHMARKS, 0.015, [FALSE_ALARMS]),
    (normal, 1, 0.03, [("% named", named, min, 95)]),
    (two_mode, 1, 0.05, [("% named", named, min, 80), ("% called same", called_same, max, 2)]),
]


def main(count):
    missed = False
    with ProcessPoolExecutor() as pool:
        for noise, slowed, slowdown, figures in CASES:
            layouts = [
                list(
                    pool.map(
                        partial(run, noise, slowed, slowdown, programs), range(count), chunksize=50
                    )
                )
                for programs in (1, BENCHMARKS)
            ]
            together, apart = (statistics.mean(map(rounds, runs)) for runs in layouts)
            unsettled = statistics.mean(each.unsettled for each in layouts[0])
            print(
                f"{noise.__name__} noise, {slowed} slower by {slowdown:.1%}: "
                f"{together:.1f} rounds together, {apart:.1f} apart, "
                f"{unsettled:.2f} benchmarks inconclusive"
            )
            for name, measure, worse, target in figures:
                figure = worse(statistics.mean(map(measure, runs)) for runs in layouts)
                is_met = worse(figure, target) == target
                missed |= not is_met
                print(f"  {figure:.2f} {name}: {'meets' if is_met else 'MISSES'} {target}")
    return missed


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
