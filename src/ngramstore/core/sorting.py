"""Sorts places in a text by the tokens that start there, so that each n-gram's occurrences become neighbours."""

from collections.abc import Callable

import numpy as np

from ngramstore.core.arrays import Array


def sort_by_tokens(column: Callable[[int, Array], Array], places: Array, depth: int, bits: int) -> tuple[Array, Array]:
    """The places in order, and for each the number of leading tokens that it shares with the one before.

    `column(k, places)` gives the id of the k-th token from each place, and ids have `bits` bits.
    """
    shared = np.zeros(len(places), np.int8)
    if not len(places):
        return places, shared
    keys = column(0, places).astype(np.int64)
    keys -= keys.min()
    index_bits, done = len(places).bit_length(), 1
    while True:
        # As many more tokens as fit go below the rank of those that are sorted already. Below them goes each entry's
        # index if there is room, since sorting plain numbers is several times faster than finding their order.
        free = 63 - int(keys.max()).bit_length()
        has_index = free - index_bits >= bits
        more = min(depth - done, (free - index_bits * has_index) // bits)
        for step in range(done, done + more):
            keys <<= bits
            keys |= column(step, places)
        if has_index:
            keys <<= index_bits
            keys |= np.arange(len(keys))
            keys.sort()
            order = keys & (1 << index_bits) - 1
            keys >>= index_bits
        else:
            order = keys.argsort()
            keys = keys.take(order)
        places = places.take(order)
        del order
        differences = keys[1:] ^ keys[:-1]
        for step in range(more + (done == 1)):
            shared[1:] += differences < 1 << (bits * step)
        done += more
        if done == depth:
            return places, shared
        keys[0] = 0
        np.cumsum(differences > 0, out=keys[1:])
