"""Softmax, re-tempering and the roulette. Pure: randomness is passed in."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Protocol

import numpy as np

from ngramstore.core.arrays import Array, find_sorted, placed, run_starts, running_totals
from ngramstore.errors import ArgumentError

# Probabilities printed to two or three decimals still count as summing to 1.
_SUM_TOLERANCE = 0.011
# Wheels measure their slices in integers, so that a draw never depends on what else was in its batch.
_WEIGHT_BITS = 40
_WHEEL_BITS = 36

NO_WORD = -1
"""What a wheel with no allowed word gives."""


class RandomSource(Protocol):
    def random(self) -> float: ...


def check_temperature(temperature: float) -> None:
    if not (isinstance(temperature, float | int | Real) and temperature >= 0):
        raise ArgumentError(f"--temperature must be a number, 0 or more (0 is greedy), not {temperature!r}")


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


def survivors(weights: Array, sizes: Array, top_k: int | None, top_p: float | None) -> Array:
    """Which entries of each run, sorted likeliest first, pass top-k and then top-p."""
    starts = run_starts(sizes)
    kept: Array = weights > 0
    if top_k is not None:
        kept &= np.arange(len(weights)) - starts.repeat(sizes) < top_k
    if top_p is not None:
        totals = running_totals(weights * kept, sizes)
        # The margin keeps a word out when those before it reach top_p exactly, but for rounding.
        kept &= totals - weights < (totals[starts + sizes - 1] * (top_p * (1 - 1e-9))).repeat(sizes)
    return kept


class Wheels:
    """Any number of roulette wheels, laid end to end so that one bisection spins them all."""

    def __init__(self) -> None:
        self.wheels = 1  # numbers start at 1, so that callers can use 0 for none
        self.slices = 0
        self._ends: Array = np.zeros(0, np.int64)
        self._outcomes: Array = np.zeros(0, np.int32)

    @property
    def nbytes(self) -> int:
        return self._ends.nbytes + self._outcomes.nbytes

    def add(
        self,
        outcomes: Array,
        scores: Array,
        sizes: Array,
        top_k: int | None = None,
        top_p: float | None = None,
    ) -> tuple[Array, Array]:
        """Make a wheel of each run, with slices in proportion to exp(score), largest first.

        Returns the wheels' numbers and the log of each one's total weight.
        """
        starts = run_starts(sizes)
        owners = np.arange(len(sizes)).repeat(sizes)
        peaks = np.maximum.reduceat(scores, starts)
        if (empty := np.isneginf(peaks)).any():
            outcomes = np.where(empty[owners], NO_WORD, outcomes)
            scores = np.where(empty[owners], 0, scores)
            peaks[empty] = 0
        shares = np.exp(scores - peaks[owners])
        weights = (shares * (1 << _WEIGHT_BITS)).astype(np.int64)
        likeliest = np.argsort((owners << (_WEIGHT_BITS + 1)) - weights, kind="stable")
        weights = weights[likeliest]
        kept = survivors(weights, sizes, top_k, top_p)
        totals = running_totals(weights * kept, sizes)
        ends = (totals / totals[starts + sizes - 1][owners] * (1 << _WHEEL_BITS)).astype(np.int64)
        ends += (self.wheels + owners) << _WHEEL_BITS
        self._ends = placed(self._ends, self.slices, ends[kept])
        self._outcomes = placed(self._outcomes, self.slices, outcomes[likeliest[kept]])
        self.slices += int(kept.sum())
        self.wheels += len(sizes)
        return np.arange(self.wheels - len(sizes), self.wheels), peaks + np.log(np.add.reduceat(shares, starts))

    def spin(self, wheels: Array, draws: Array) -> Array:
        points = (wheels.astype(np.int64) << _WHEEL_BITS) + (draws * (1 << _WHEEL_BITS)).astype(np.int64)
        outcomes: Array = self._outcomes[find_sorted(self._ends[: self.slices], points + 1)]
        return outcomes
