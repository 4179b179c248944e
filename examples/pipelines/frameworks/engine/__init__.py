"""The library under test."""

import math


def softmax(values: list[float]) -> list[float]:
    powers = [math.exp(value - max(values)) for value in values]
    return [power / sum(powers) for power in powers]


def split(values: list[float], ranks: int) -> list[list[float]]:
    return [values[rank::ranks] for rank in range(ranks)]
