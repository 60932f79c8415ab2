"""Random draws that depend only on the seed, the sentence's number and the step.

A sentence therefore comes out the same alone or among a million, whatever the batch sizes and the cache.
"""

import hashlib
import os
from collections.abc import Callable

import numpy as np

from ngramstore.core.arrays import GOLDEN, Array

Draw = Callable[[int, Array | slice], Array]
"""Gives some of the walking sentences their draw for one spin of this step."""

_SPINS_PER_STEP = 16


def seed_key(seed: int | None) -> int:
    return int.from_bytes(os.urandom(8) if seed is None else hashlib.sha256(str(seed).encode()).digest()[:8])


def _mixed(values: Array) -> Array:
    """The output function of the SplitMix64 generator."""
    values = (values ^ (values >> 30)) * 0xBF58476D1CE4E5B9
    values = (values ^ (values >> 27)) * 0x94D049BB133111EB
    mixed: Array = values ^ (values >> 31)
    return mixed


def streams(key: int, numbers: Array) -> Array:
    return _mixed(numbers.astype(np.uint64) * GOLDEN + key)


def draws(streams: Array, step: int, spin: int) -> Array:
    """A number in [0, 1) for each stream."""
    offset = (step * _SPINS_PER_STEP + spin + 1) * GOLDEN % (1 << 64)
    uniform: Array = (_mixed(streams + offset) >> 11) * 2.0**-53
    return uniform
