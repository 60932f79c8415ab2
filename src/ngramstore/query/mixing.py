"""The rules by which members' probabilities make a mixture's, for predicting and scoring alike."""

import math

from ngramstore.core.kernels import compilable
from ngramstore.index.smoothing import NONE


@compilable
def takes_part(smoothing: int, length: int, longest: int) -> bool:
    """With no smoothing, only the members that have the longest prefix do, and they share all the weight."""
    return smoothing != NONE or length == longest


@compilable
def has_a_say(knows_word: bool, any_knows_word: bool) -> bool:
    """A word that only some members know gets nothing from the others."""
    return bool(knows_word) or not any_knows_word


@compilable
def log_add(first: float, second: float) -> float:
    low, high = min(first, second), max(first, second)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))
