"""Softmax, re-tempering and the roulette. Pure: randomness is passed in."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Protocol

import numpy as np

from ngramstore.core.arrays import Array
from ngramstore.errors import ArgumentError, option

# Probabilities printed to two or three decimals still count as summing to 1.
_SUM_TOLERANCE = 0.011


class RandomSource(Protocol):
    def random(self) -> float: ...


def check_temperature(temperature: float) -> None:
    if not (isinstance(temperature, float | int | Real) and temperature >= 0):
        raise ArgumentError(f"{option('--temperature')} must be a number, 0 or more (0 is greedy), not {temperature!r}")


def exponent(temperature: float) -> float:
    """1/T, held to the range in which weights that are raised to it keep their order. Greedy ranks at T=1."""
    return min(max(1 / temperature, 1e-6), 1e9) if temperature else 1.0


def tempered(scores: Array, temperature: float) -> Array:
    """Softmax over an array that is known to be valid."""
    if temperature == 0:
        return np.where(np.arange(len(scores)) == scores.argmax(), 1.0, 0.0)
    with np.errstate(over="ignore"):
        weights: Array = np.exp((scores - scores.max()) / min(temperature, 1e300))
    weights /= weights.sum()
    return weights


def softmax(scores: Iterable[float], temperature: float = 1.0) -> list[float]:
    """Probabilities proportional to exp(score / temperature). At 0 the first top score takes all."""
    check_temperature(temperature)
    values = _numbers(scores, "scores")
    if not math.isfinite(values.max()):
        raise ArgumentError("scores must not be NaN or +inf, and at least one must be finite")
    return list(map(float, tempered(values, temperature)))


def retemper(probabilities: Iterable[float], temperature: float = 1.0) -> list[float]:
    """The same distribution at another temperature. Zero stays zero."""
    with np.errstate(divide="ignore"):
        return softmax(np.log(_distribution(probabilities)), temperature)


def roulette(probabilities: Iterable[float], rng: RandomSource) -> int:
    """The index of the first entry whose running total exceeds `rng.random()`."""
    values = _distribution(probabilities)
    index = int(values.cumsum().searchsorted(rng.random(), side="right"))
    # Rounding can leave the last total just under the draw.
    return min(index, int(values.nonzero()[0][-1]))


def _numbers(values: Iterable[float], name: str) -> Array:
    try:
        array = np.fromiter(values, float)
    except (TypeError, ValueError, OverflowError):
        raise ArgumentError(f"{name} must be a flat sequence of numbers") from None
    if not len(array):
        raise ArgumentError(f"{name} must not be empty")
    return array


def _distribution(probabilities: Iterable[float]) -> Array:
    values = _numbers(probabilities, "probabilities")
    if not (values.min() >= 0 and abs(values.sum() - 1) <= _SUM_TOLERANCE):
        raise ArgumentError("probabilities must be 0 or more and sum to 1; softmax() makes them from scores")
    return values
