"""Walks sentences word by word, all of a batch in step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ngramstore.core.arrays import Array, run_starts
from ngramstore.core.vocabulary import Vocabulary
from ngramstore.generation.draws import Draw, draws

MAX_STEPS = 2000
ENDED, DEAD_END, TOO_LONG = range(3)


class Sampler(Protocol):
    vocabulary: Vocabulary
    eos: int

    def start(self, context: Sequence[str], depth: int) -> Array: ...

    def choose(self, states: Array, draw: Draw) -> Array: ...

    def advance(self, states: Array, words: Array) -> Array: ...


class Walks(NamedTuple):
    words: Array
    """Those of the walks that ended by themselves, end to end, without the end marker."""
    sizes: Array
    outcomes: Array


class Allowance(NamedTuple):
    """Lets a walk be given up as soon as it is sure to be too long."""

    steps: int
    chars: int | None
    chars_of: Callable[[Array], Array]


def walk(sampler: Sampler, start: Array, streams: Array, allowance: Allowance) -> Walks:
    outcomes = np.full(len(streams), TOO_LONG)
    sizes = np.zeros(len(streams), np.intp)
    walking = np.arange(len(streams))
    chars = np.zeros(len(streams), np.int64)
    states = start.repeat(len(streams), axis=1)
    trail = []
    for step in range(allowance.steps):
        words = sampler.choose(states, _draw(streams, step))
        going = (words != sampler.eos) & (words >= 0)
        if allowance.chars is not None:
            chars[walking[going]] += allowance.chars_of(words[going])
            going &= chars[walking] <= allowance.chars
        if not going.all():
            stopped, last = walking[~going], words[~going]
            sizes[stopped] = step
            outcomes[stopped] = np.where(last == sampler.eos, ENDED, np.where(last < 0, DEAD_END, TOO_LONG))
            still = going.nonzero()[0]
            walking, words, streams, states = (
                walking[still],
                words[still],
                streams[still],
                states.take(still, axis=1),
            )
            if not len(walking):
                break
        trail.append((walking, words))
        states = sampler.advance(states, words)
    sizes[walking] = allowance.steps

    starts = run_starts(sizes)
    flat = np.empty(sizes.sum(), np.int32)
    for step, (walkers, words) in enumerate(trail):
        flat[starts[walkers] + step] = words
    return Walks(flat[(outcomes == ENDED).repeat(sizes)], sizes, outcomes)


def _draw(streams: Array, step: int) -> Draw:
    return lambda spin, which: draws(streams[which], step, spin)
