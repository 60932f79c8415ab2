"""Random draws that depend only on the seed, the sentence's number, the step and the spin.

A sentence therefore comes out the same alone or among a million, whatever the batch sizes and the cache.
"""

import hashlib
import os

from ngramstore.core.arrays import GOLDEN
from ngramstore.core.kernels import Floats, Longs, Struct, Unsigned, compilable, signed, unsigned, zeros

SPINS_NOTED = 16
KEY, SENTENCE, STEP, SPIN, NOTED = range(5)


class Dice(Struct):
    place: Longs
    noted: Floats
    """The draws of this step's last attempt."""

    def __init__(self) -> None:
        self.place, self.noted = zeros(5, "int64"), zeros(SPINS_NOTED, "float64")


def seed_key(seed: int | None) -> int:
    return int.from_bytes(
        os.urandom(8) if seed is None else hashlib.sha256(str(seed).encode()).digest()[:8], signed=True
    )


@compilable
def _mixed(value: Unsigned) -> int:
    """The output function of the SplitMix64 generator."""
    value = unsigned((value ^ value >> 30) * 0xBF58476D1CE4E5B9)
    value = unsigned((value ^ value >> 27) * 0x94D049BB133111EB)
    return value ^ value >> 31


@compilable
def draw(dice: Dice) -> float:
    """The next number in [0, 1)."""
    place, spin = dice.place, dice.place[SPIN]
    stream = _mixed(unsigned(unsigned(place[SENTENCE]) * GOLDEN + unsigned(place[KEY])))
    offset = (spin // SPINS_NOTED << 32) + place[STEP] * SPINS_NOTED + spin % SPINS_NOTED + 1
    number = signed(_mixed(unsigned(stream + unsigned(offset) * GOLDEN)) >> 11) * 2.0**-53
    dice.noted[place[NOTED] % SPINS_NOTED] = number
    place[SPIN] += 1
    place[NOTED] += 1
    return number
