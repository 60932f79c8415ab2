"""Interpolated modified Kneser-Ney, as KenLM computes it, and the totals that it needs kept."""

from typing import NamedTuple

import numpy as np

from ngramstore.core.arrays import Array

SMOOTHINGS = ("none", "softmax", "kneser-ney")
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)


class Totals(NamedTuple):
    """Sums over the n-grams of one length. `t1` to `t4` number those whose adjusted count is 1 to 4."""

    ngrams: int = 0
    total: int = 0
    unmarked: int = 0
    adjusted: int = 0
    t1: int = 0
    t2: int = 0
    t3: int = 0
    t4: int = 0


def adjusted_counts(counts: Array, continuations: Array) -> Array:
    # Only n-grams of full order and those that open a sentence have no token counted before them.
    return np.where(continuations > 0, continuations, counts)


def tally(counts: Array, continuations: Array, marked: Array) -> Array:
    """What these rows contribute to their length's `Totals`."""
    adjusted = adjusted_counts(counts, continuations)
    sums = [np.count_nonzero(counts), counts.sum(), counts[~marked].sum(), adjusted.sum()]
    return np.array(sums + np.bincount(np.minimum(adjusted, 5), minlength=6)[1:5].tolist())


def discounts(totals: Totals) -> tuple[float, float, float]:
    t1, t2, t3, t4 = totals.t1, totals.t2, totals.t3, totals.t4
    if not (t1 and t2 and t3):
        return FALLBACK_DISCOUNTS
    y = t1 / (t1 + 2 * t2)
    found = (1 - 2 * y * t2 / t1, 2 - 3 * y * t3 / t2, 3 - 4 * y * t4 / t3)
    return found if all(0 < discount <= k for k, discount in enumerate(found, 1)) else FALLBACK_DISCOUNTS
